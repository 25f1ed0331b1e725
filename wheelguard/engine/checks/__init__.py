"""One module for each check: it gathers the facts that its rules need, and says whether it ran.

`run(case)` examines one wheel, in a worker, and returns the check's status. `across(examinations, plan,
context)`, where a module has it, sees the whole set afterwards. An exception makes the check "failed".
"""
