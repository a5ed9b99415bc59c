import { useMemo, useRef, useState } from "preact/hooks";
import type { Focus, Process, Span } from "../data";
import { overlaps } from "../model/rows";
import { type Box, positionsIn, rowsOf } from "../model/scene";
import { usePage } from "../page/context";
import { FullRange } from "../page/FullRange";
import { counted, formatMs, formatRatio, grouped } from "../util/format";
import { largest } from "../util/numbers";
import { type Tone, TONE_NAMES } from "../util/tones";
import { Details } from "./Details";
import { type Layout, layOut } from "./layout";
import { Pane } from "./Pane";
import { usePanes } from "./panes";
import { boxLike, followed } from "./select";
import { reveal, spanOf, type View } from "./view";

const MOST_BOXES_FOR_LEGEND = 5000;

interface Props {
  index: number;
  focus: Focus;
  moment?: Span;
  usual?: Focus;
}

const TITLES = {
  step: ["This step", "A usual step"],
  kernel: ["Misaligned", "The same kernel, aligned"],
  moment: ["This moment", ""],
};

function Legend({ layout, focus }: { layout: Layout; focus: Span }) {
  const used = useMemo(() => {
    const boxes = layout.rows.flatMap((row) =>
      row.layer === "steps" || row.layer === "range"
        ? []
        : row.boxes.slice(...positionsIn(row, focus.start_ms, focus.end_ms)).slice(0, MOST_BOXES_FOR_LEGEND),
    );
    return new Set(boxes.map((box) => box.style.tone));
  }, [layout, focus]);
  return (
    <span class="legend">
      {(Object.keys(TONE_NAMES) as Tone[])
        .filter((tone) => used.has(tone))
        .map((tone) => (
          <span key={tone} class="key" data-tone={tone}>
            {TONE_NAMES[tone]}
          </span>
        ))}
      <span class="key path">on the critical path</span>
    </span>
  );
}

function LeftOut({ process, view, layout }: { process: Process; view: View; layout: Layout }) {
  const omissions = process.omissions?.filter((omission) => overlaps(omission, spanOf(view))) ?? [];
  return (
    <>
      {omissions.length > 0 && (
        <p class="left-out">
          Where it is hatched, slices of up to {formatMs(largest(omissions.map((one) => one.longest_ms)))} are left out
          for room, so a gap may not be one. For this range in full: <FullRange span={spanOf(view)} />
        </p>
      )}
      {layout.hidden > 0 && <p class="left-out">Zoom in to see {counted(layout.hidden, "more row")}.</p>}
    </>
  );
}

function scaleNote(magnification: number): string {
  if (Math.abs(Math.log(magnification)) < 0.01) return "same scale";
  return magnification > 1 ? `magnified ${formatRatio(magnification)}` : `shrunk ${formatRatio(1 / magnification)}`;
}

export function Timeline({ index, focus, moment, usual }: Props) {
  const process = usePage().data.processes[index]!;
  const [isSameScale, setSameScale] = useState(true);
  const { main, beside, magnification } = usePanes(focus, usual, process.life, isSameScale);
  const lastLayout = useRef<Layout>(undefined);
  const views = usual ? [main.view, beside.view] : [main.view];
  const layout = (lastLayout.current = layOut(rowsOf(process, index), views, lastLayout.current));
  const [selection, setSelection] = useState(() => ({ isUsual: false, box: moment && boxLike(layout, moment) }));

  const common = (isUsual: boolean) => ({
    process,
    layout,
    selected: selection.isUsual === isUsual ? selection.box : undefined,
    select: (box?: Box) => setSelection({ isUsual, box }),
  });
  function follow() {
    const box = followed(selection.box!)!;
    setSelection({ ...selection, box });
    (selection.isUsual ? beside : main).change(reveal(box));
  }
  const [title, usualTitle] = TITLES[focus.kind] as [string, string];
  return (
    <section class="timeline" aria-label="Timeline">
      <header>
        <h3>Timeline</h3>
        <Legend layout={layout} focus={focus} />
        {usual && (
          <button aria-pressed={isSameScale} onClick={() => setSameScale(!isSameScale)}>
            Same scale
          </button>
        )}
      </header>
      <div class={usual && focus.ms > 2 * usual.ms ? "panes uneven" : "panes"}>
        <Pane
          name="moment"
          title={focus.number === undefined ? title : `Step ${grouped(focus.number)}`}
          {...{ focus, moment }}
          {...main}
          {...common(false)}
        />
        {usual && (
          <Pane
            name="usual"
            title={usualTitle}
            focus={usual}
            scale={scaleNote(magnification)}
            {...beside}
            {...common(true)}
          />
        )}
      </div>
      <p class="selection" aria-live="polite">
        {selection.box ? (
          <Details box={selection.box} follow={follow} />
        ) : (
          <span class="muted">
            Drag to pan. Zoom with a pinch or Ctrl and the wheel, or click first and use the wheel, <kbd>w</kbd> and{" "}
            <kbd>s</kbd>. Arrow keys go through the slices, and <kbd>Enter</kbd> follows an edge.
          </span>
        )}
      </p>
      <LeftOut process={process} view={main.view} layout={layout} />
    </section>
  );
}
