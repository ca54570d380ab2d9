"""A data analyst: it reads a mounted folder, and must answer with a `Report`. The model is scripted."""

from dataclasses import dataclass
from pathlib import Path

from greenroom.core import CodeActAgent, Grants, MontyRuntime, Mount, ScriptedModel


@dataclass
class Report:
    best_region: str
    total: float


REPLIES = [
    """I'll add up the sales.
```python
import csv
totals = {}
for row in csv.DictReader(open("/data/sales.csv").read().splitlines()):
    totals[row["region"]] = totals.get(row["region"], 0) + float(row["amount"])
best = max(totals, key=lambda region: totals[region])
{"type": "final_result", "value": {"best_region": best}}
```""",
    # That answer lacks `total`, so it goes back to the model, whose variables are still there.
    """```python
{"type": "final_result", "value": {"best_region": best, "total": totals[best]}}
```""",
]

analyst = CodeActAgent(
    name="analyst",
    model=ScriptedModel(REPLIES),  # Or a litellm name.
    instruction="You answer questions about the files in /data.",
    runtime=MontyRuntime(grants=Grants(mounts=[Mount("/data", Path(__file__).parent / "data")])),
    output_type=Report,
)

print(analyst.run_sync("Which region sold the most?").value)
