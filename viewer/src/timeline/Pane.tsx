import type { ComponentChildren, RefObject } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatNs } from "../util/format";
import { actOnKey, type KeyActions } from "../util/hooks";
import { clamp } from "../util/numbers";
import { ThemeContext } from "../util/theme";
import { Tooltip } from "../util/Tooltip";
import { Details } from "./Details";
import { useGestures } from "./gestures";
import type { Box, Layout, Scene } from "./layout";
import { paint } from "./paint";
import { across, along, boxAt, mainBox } from "./select";
import { fit, pan, PAN_STEP, reveal, type View, type ViewChange, zoom, ZOOM_STEP } from "./view";

const HOVER_PX = 3;

interface Props {
  name: "moment" | "normal";
  heading: ComponentChildren;
  /** How its scale compares with the other pane's. */
  scale?: string;
  layout: Layout;
  scene: Scene;
  view: View;
  /** The owner measures this element, as it must know both panes' widths to match their scales. */
  holder: RefObject<HTMLDivElement | null>;
  width: number;
  selected?: Box;
  select: (box?: Box) => void;
  change: (change: ViewChange) => void;
  reset: () => void;
}

function keysOf({ scene, view, selected, select, change, reset }: Props): KeyActions {
  const moveTo = (next: (from: Box) => Box) => () => {
    const box = selected ? next(selected) : mainBox(scene);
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
    ArrowLeft: moveTo((from) => along(scene, from, -1)),
    ArrowRight: moveTo((from) => along(scene, from, 1)),
    ArrowUp: moveTo((from) => across(scene, from, -1)),
    ArrowDown: moveTo((from) => across(scene, from, 1)),
    Enter: moveTo((from) => from.partner ?? from),
    Escape: selected && (() => select()),
  };
}

export function Pane(props: Props) {
  const { name, heading, layout, scene, view, holder, width, selected, select, change, reset } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useContext(ThemeContext);
  const [hovered, setHovered] = useState<{ box: Box; x: number }>();

  const boxUnder = ({ offsetX, offsetY }: MouseEvent) =>
    boxAt(scene, view.start + (offsetX / width) * view.span, offsetY, (HOVER_PX / width) * view.span);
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
    const focusColour = name === "moment" ? "spike" : "good";
    if (width > 0) paint(canvas.current!, { layout, scene, view, width, marked, focusColour });
  }, [layout, scene, view.start, view.span, width, selected, hovered?.box, theme]);

  const button = (label: string, sign: string, action: () => void) => (
    <button aria-label={label} title={label} onClick={action}>
      {sign}
    </button>
  );
  return (
    <section class={`pane ${name}`}>
      <header>
        {heading}
        <span class="buttons">
          {button("Pan left", "‹", () => change(pan(-PAN_STEP)))}
          {button("Pan right", "›", () => change(pan(PAN_STEP)))}
          {button("Zoom out", "−", () => change(zoom(1 / ZOOM_STEP)))}
          {button("Zoom in", "+", () => change(zoom(ZOOM_STEP)))}
          {button("Show it all", "All", reset)}
        </span>
      </header>
      <ul class="lanes" aria-label="Lanes">
        {layout.tracks.map(({ group, name: lane, startsGroup, top, height }) => (
          <li key={top} class={startsGroup ? "first" : undefined} style={{ height: `${height}px` }}>
            {startsGroup && <b>{group}</b>} <span>{lane}</span>
          </li>
        ))}
      </ul>
      <div class="canvas" ref={holder}>
        <canvas
          ref={canvas}
          tabIndex={0}
          role="application"
          aria-label={`Timeline of the ${name === "moment" ? "moment" : "normal step"}. Arrow keys go through its slices.`}
          style={{ height: `${layout.height}px` }}
          data-start={view.start}
          data-span={view.span}
          onKeyDown={(event) => actOnKey(event, keysOf(props))}
          onDblClick={() => selected && change(fit(selected))}
          {...gestures}
        />
        {hovered && (
          <Tooltip x={hovered.x} y={hovered.box.top} width={width}>
            <Details box={hovered.box} />
          </Tooltip>
        )}
      </div>
      <p class="ruler">
        <span>
          {formatNs(view.span)} across {props.scale && <b>{props.scale}</b>}
        </span>
      </p>
    </section>
  );
}
