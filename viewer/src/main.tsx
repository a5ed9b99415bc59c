import { render } from "preact";
import { ComparisonApp } from "./compare/ComparisonApp";
import type { ComparisonData, PageData } from "./data";
import { App } from "./page/App";

const data = JSON.parse(document.getElementById("data")!.textContent) as PageData | ComparisonData;
document.title = "live" in data ? data.title : `${data.title} · coldtrace`;
render("comparison" in data ? <ComparisonApp data={data} /> : <App initial={data} />, document.getElementById("app")!);
