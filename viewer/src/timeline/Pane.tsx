import type { RefObject } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Focus, Process, Span } from "../data";
import type { Box } from "../model/scene";
import { formatAt, formatMs } from "../util/format";
import { actOnKey, type KeyActions } from "../util/hooks";
import { clamp } from "../util/numbers";
import { ThemeContext } from "../util/theme";
import { Tooltip } from "../util/Tooltip";
import { Details } from "./Details";
import { useGestures } from "./gestures";
import type { Layout } from "./layout";
import { paint } from "./paint";
import { across, along, boxAt, boxLike, followed } from "./select";
import { fit, pan, PAN_STEP, reveal, type View, type ViewChange, zoom, ZOOM_STEP } from "./view";

const HOVER_PX = 3;

interface Props {
  name: "moment" | "usual";
  title: string;
  /** How its scale compares with the other pane's. */
  scale?: string;
  process: Process;
  layout: Layout;
  focus: Focus;
  moment?: Span;
  view: View;
  /** The owner measures this element, as it must know both panes' widths to match their scales. */
  holder: RefObject<HTMLDivElement | null>;
  width: number;
  selected?: Box;
  select: (box?: Box) => void;
  change: (change: ViewChange) => void;
  reset: () => void;
}

function keysOf({ layout, focus, moment, view, selected, select, change, reset }: Props): KeyActions {
  const moveTo = (next: (from: Box) => Box) => () => {
    const box = selected ? next(selected) : boxLike(layout, moment ?? focus);
    select(box);
    if (box) change(reveal(box));
  };
  const anchor = selected ? clamp(((selected.start + selected.end) / 2 - view.start) / view.span, 0, 1) : 0.5;
  const zoomIn = () => change(zoom(ZOOM_STEP, anchor));
  const zoomOut = () => change(zoom(1 / ZOOM_STEP, anchor));
  return {
    ...{ w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut, "0": reset },
    a: () => change(pan(-PAN_STEP)),
    d: () => change(pan(PAN_STEP)),
    f: selected && (() => change(fit(selected))),
    ArrowLeft: moveTo((from) => along(from, -1)),
    ArrowRight: moveTo((from) => along(from, 1)),
    ArrowUp: moveTo((from) => across(layout, from, -1)),
    ArrowDown: moveTo((from) => across(layout, from, 1)),
    Enter: moveTo((from) => followed(from) ?? from),
    Escape: selected && (() => select()),
  };
}

function RowNames({ rows }: Layout) {
  return (
    <ul class="lanes" aria-label="Rows">
      {rows.map(({ group, name }, index) => {
        const isFirst = group !== rows[index - 1]?.group;
        return (
          <li key={index} class={isFirst ? "first" : undefined}>
            {isFirst && group !== "Account" && <b>{group}</b>}{" "}
            <span>{(isFirst || name !== rows[index - 1]?.name) && name}</span>
          </li>
        );
      })}
    </ul>
  );
}

export function Pane(props: Props) {
  const { name, title, process, layout, focus, moment, view, holder, width, selected, select, change, reset } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useContext(ThemeContext);
  const [hovered, setHovered] = useState<{ box: Box; x: number }>();

  const boxUnder = ({ offsetX, offsetY }: MouseEvent) =>
    boxAt(layout, view.start + (offsetX / width) * view.span, offsetY, (HOVER_PX / width) * view.span);
  const gestures = useGestures({
    width,
    change,
    click: (event) => select(boxUnder(event)),
    hover(event) {
      const box = event && boxUnder(event);
      setHovered(box && { box, x: event.offsetX });
    },
  });

  useLayoutEffect(() => {
    const marked = [selected, hovered?.box].filter((box) => box !== undefined);
    const focusColour = name === "moment" ? "accent" : "good";
    if (width > 0) paint(canvas.current!, { process, layout, view, width, focus, moment, marked, focusColour });
  }, [layout, view.start, view.span, width, selected, hovered?.box, theme]);

  const button = (label: string, sign: string, action: () => void) => (
    <button aria-label={label} title={label} onClick={action}>
      {sign}
    </button>
  );
  return (
    <section class={`pane ${name}`}>
      <header>
        <h4>
          {title} <b>{formatMs(focus.ms)}</b> <span class="muted">at {formatAt(focus.start_ms, focus.ms)}</span>
        </h4>
        {name === "moment" && (
          <span class="buttons">
            {button("Pan left", "‹", () => change(pan(-PAN_STEP)))}
            {button("Pan right", "›", () => change(pan(PAN_STEP)))}
            {button("Zoom out", "−", () => change(zoom(1 / ZOOM_STEP)))}
            {button("Zoom in", "+", () => change(zoom(ZOOM_STEP)))}
            {button("Back to where it opened", "Reset", reset)}
          </span>
        )}
      </header>
      <RowNames {...layout} />
      <div class="canvas" ref={holder}>
        <canvas
          ref={canvas}
          tabIndex={0}
          role="application"
          aria-label={`Timeline: ${title}. Arrow keys go through its slices.`}
          style={{ height: `${layout.height}px` }}
          data-start={view.start}
          data-span={view.span}
          onKeyDown={(event) => actOnKey(event, keysOf(props))}
          onDblClick={() => selected && change(fit(selected))}
          {...gestures}
        />
        {hovered && (
          <Tooltip x={hovered.x} y={layout.tops.get(hovered.box.row!) ?? 0} width={width}>
            <Details box={hovered.box} />
          </Tooltip>
        )}
      </div>
      <p class="ruler">
        <span>
          {formatMs(view.span)} across {props.scale && <b>{props.scale}</b>}
        </span>
      </p>
    </section>
  );
}
