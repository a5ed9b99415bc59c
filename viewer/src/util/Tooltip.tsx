import type { ComponentChildren } from "preact";

interface Props {
  /** The pointer, within a positioned parent that is `width` wide. */
  x: number;
  y: number;
  width: number;
  children: ComponentChildren;
}

export function Tooltip({ x, y, width, children }: Props) {
  const onLeft = x > width / 2;
  const side = onLeft ? { right: `${width - x + 12}px` } : { left: `${x + 12}px` };
  return (
    <div class="tooltip" style={{ ...side, top: `${y}px`, maxWidth: `${(onLeft ? x : width - x) - 12}px` }}>
      {children}
    </div>
  );
}
