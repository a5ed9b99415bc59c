// The types of what a page holds. Only types are imported, so the schema is no part of the page.
import type { Static } from "@sinclair/typebox";
import type * as common from "../schema/common";
import type * as finding from "../schema/finding";
import type * as page from "../schema/page";

export type PageData = Static<typeof page.TracePage>;
export type ComparisonData = Static<typeof page.ComparisonPage>;
export type Timelines = Static<typeof page.Timelines>;

export type Budget = Static<typeof common.Budget>;
export type Category = Static<typeof common.Category>;
export type Exhibit = Static<typeof page.Exhibit>;
export type Finding = Static<typeof finding.Finding>;
export type Focus = Static<typeof page.Focus>;
export type GpuLoad = Static<typeof page.GpuLoad>;
export type Lane = Static<typeof page.Lane>;
export type Process = Static<typeof page.Process>;
export type Requests = PageData["report"]["requests"][number];
export type Row = Static<typeof page.Row>;
export type Site = Static<typeof common.Site>;
export type Span = Static<typeof page.Span>;
export type StepColumns = Static<typeof page.StepColumns>;
export type Table = Static<typeof page.Table>;
export type Thread = Static<typeof finding.Thread>;
