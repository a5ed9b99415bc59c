import { useMemo, useRef, useState } from "preact/hooks";
import type { Excerpt } from "../data";
import { counted, formatNs, formatRatio, formatTick } from "../util/format";
import { useWidth } from "../util/hooks";
import { type Tone, TONE_NAMES } from "../util/tones";
import { Details } from "./Details";
import { type Box, type Layout, layOut, type Scene } from "./layout";
import { Pane } from "./Pane";
import { confine, type View, type ViewChange, wholeOf } from "./view";

function PaneTitle({ name, scene }: { name: string; scene: Scene }) {
  const atMs = scene.excerpt.at_ms - scene.start / 1e6;
  return (
    <h4>
      {name} {scene.focusEnd > 0 && <b>{formatNs(scene.focusEnd)}</b>}{" "}
      <span class="muted">at {formatTick(atMs, 10)}</span>
    </h4>
  );
}

function Legend({ layout }: { layout: Layout }) {
  const used = useMemo(
    () => new Set(layout.scenes.flatMap((scene) => scene.rows.flat().map((box) => box.tone))),
    [layout],
  );
  return (
    <span class="legend">
      {(Object.keys(TONE_NAMES) as Tone[])
        .filter((tone) => used.has(tone))
        .map((tone) => (
          <span key={tone} class="key" data-tone={tone}>
            {TONE_NAMES[tone]}
          </span>
        ))}
    </span>
  );
}

function scaleNote(magnification: number): string {
  if (Math.abs(Math.log(magnification)) < 0.01) return "same scale";
  return magnification > 1 ? `magnified ${formatRatio(magnification)}` : `shrunk ${formatRatio(1 / magnification)}`;
}

function usePane(scene: Scene) {
  const holder = useRef<HTMLDivElement>(null);
  const whole = wholeOf(scene);
  const [view, setView] = useState(whole);
  const change = (how: ViewChange) => setView((before) => confine(how(before), whole));
  return { scene, holder, width: useWidth(holder), view, change, reset: () => setView(whole) };
}

export function Timeline({ moment, normal, texts }: { moment: Excerpt; normal?: Excerpt; texts: string[] }) {
  const layout = useMemo(() => layOut(normal ? [moment, normal] : [moment], texts), [moment, normal, texts]);
  const [selection, setSelection] = useState<{ scene: Scene; box: Box }>();
  const [sameScale, setSameScale] = useState(false);
  const slow = usePane(layout.scenes[0]!);
  const own = usePane(layout.scenes.at(-1)!);

  // At the same scale the normal step follows the moment: both start alike, and differ only as their widths do.
  const widthRatio = own.width / slow.width || 1;
  const stretch = (view: View, by: number) => ({ ...view, span: view.span * by });
  const change = (how: ViewChange) => slow.change((view) => stretch(how(stretch(view, widthRatio)), 1 / widthRatio));
  const usual = sameScale ? { ...own, view: stretch(slow.view, widthRatio), change, reset: slow.reset } : own;

  const common = (scene: Scene) => ({
    layout,
    selected: selection?.scene === scene ? selection.box : undefined,
    select: (box?: Box) => setSelection(box && { scene, box }),
  });
  const leftOut = moment.left_out + (normal?.left_out ?? 0);
  return (
    <section class="timeline" aria-label="Timeline">
      <header>
        <h3>Timeline</h3>
        <Legend layout={layout} />
        {normal && (
          <button aria-pressed={sameScale} onClick={() => setSameScale(!sameScale)}>
            Same scale
          </button>
        )}
      </header>
      <div class="panes">
        <Pane
          name="moment"
          heading={<PaneTitle name="This moment" scene={slow.scene} />}
          {...slow}
          {...common(slow.scene)}
        />
        {normal && (
          <Pane
            name="normal"
            heading={<PaneTitle name="Normal step" scene={usual.scene} />}
            scale={scaleNote((slow.view.span * widthRatio) / usual.view.span)}
            {...usual}
            {...common(usual.scene)}
          />
        )}
      </div>
      <p class="selection" aria-live="polite">
        {selection ? (
          <Details box={selection.box} />
        ) : (
          <span class="muted">
            Drag to pan. Zoom with a pinch or Ctrl and the wheel, or click first and use the wheel, <kbd>w</kbd> and{" "}
            <kbd>s</kbd>. Arrow keys go through the slices.
          </span>
        )}
      </p>
      {leftOut > 0 && (
        <p class="left-out muted">
          For room, this leaves out {counted(leftOut, "short slice")}, so a gap may not be one.
        </p>
      )}
    </section>
  );
}
