import { render } from "preact";
import type { PageData } from "./data";
import { App } from "./page/App";

const data = JSON.parse(document.getElementById("data")!.textContent) as PageData;
document.title = data.live ? data.title : `${data.title} · coldtrace`;
render(<App initial={data} />, document.getElementById("app")!);
