const MOST_OPEN = 2;

export function Caveats({ caveats }: { caveats: string[] }) {
  if (caveats.length === 0) return null;
  const list = (some: string[]) => (
    <ul>
      {some.map((caveat, index) => (
        <li key={index}>{caveat}</li>
      ))}
    </ul>
  );
  const rest = caveats.slice(MOST_OPEN);
  return (
    <section class="caveats" aria-label="Caveats">
      <b>Bear in mind</b>
      <div>
        {list(caveats.slice(0, MOST_OPEN))}
        {rest.length > 0 && (
          <details>
            <summary>{rest.length} more</summary>
            {list(rest)}
          </details>
        )}
      </div>
    </section>
  );
}
