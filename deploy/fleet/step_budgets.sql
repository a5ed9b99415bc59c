-- Where the fleet's steps spend their time after warm-up, by program and category.
SELECT coalesce(processes.script, processes.program) AS program, budgets.category, sum(budgets.ns) / 1e9 AS seconds
FROM budgets
JOIN steps ON steps.run = budgets.run AND steps.id = budgets.step
JOIN processes ON processes.run = steps.run AND processes.id = steps.process
WHERE steps.is_warm = 1
GROUP BY 1, 2
ORDER BY seconds DESC, 1, 2
