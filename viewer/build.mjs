import { writeFileSync } from "node:fs";
writeFileSync(process.argv[2], '<!doctype html><script type="application/json" id="data">@DATA@</script>');
