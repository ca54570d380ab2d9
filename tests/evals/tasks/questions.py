"""Read the project and answer. An answer that lists several candidates fails."""

import json

from tests.evals.task import Task

_JOBS = ["archive", "billing", "cleanup", "digest", "export", "reindex", "rollup", "welcome"]
_HEADS = [
    "import legacy\n",
    "# import legacy\n",
    "from legacy import old\nfrom legacy import older\n",
    "import legacy_free\n",
    "import os\n",
]

TASKS = [
    Task(
        "ask-port",
        "On which port does `STAGE=staging python3 serve.py` listen? Answer with the number alone.",
        {
            "serve.py": """
                import os

                from settings import for_stage

                settings = for_stage(os.environ.get("STAGE", "dev"))
                print("listening on", settings["port"] + settings["offset"])
                """,
            "settings.py": """
                BASE = {"port": 8000, "offset": 0}
                STAGES = {"dev": {}, "prod": {"port": 7300}, "staging": {"like": "prod", "offset": 41}}


                def for_stage(name):
                    own = STAGES[name]
                    return (for_stage(own["like"]) if "like" in own else BASE) | own
                """,
            "README.md": "The server listens on port 8000.\n",
        },
        check="assert numbers(answer) == {7341}",
        solution="""answer = call_tool("bash", {"command": "STAGE=staging python3 serve.py"})["stdout"].split()[-1]""",
    ),
    Task(
        "ask-unused",
        "One function in jobs.py is never called anywhere in the project. Answer with its name alone.",
        {
            "jobs.py": "\n\n".join(f"def run_{name}():\n    return {name!r}\n" for name in _JOBS),
            **{
                f"cron/slot_{n}.py": f"import jobs\n\n{'# ' * (name == 'reindex')}jobs.run_{name}()\n"
                for n, name in enumerate(_JOBS)
            },
        },
        check="""assert set(re.findall(r"run_\\w+", answer)) == {"run_reindex"}""",
        solution="""
            calls = [hit["text"] for hit in call_tool("grep", {"pattern": "^jobs[.]run_"})["matches"]]
            [answer] = [name for name in re.findall("run_[a-z]+", read("jobs.py")) if name not in str(calls)]
            """,
    ),
    Task(
        "ask-count",
        "How many of the files under src/ import legacy? A comment is no import. Answer with the number alone.",
        {f"src/part_{n // 10}/module_{n}.py": _HEADS[n % len(_HEADS)] for n in range(93)},
        check="assert numbers(answer) == {38}",
        solution=r"""
            hits = call_tool("grep", {"pattern": r"^(import|from) legacy\b"})["matches"]
            answer = len({hit["path"] for hit in hits})
            """,
    ),
    Task(
        "ask-root-cause",
        "`python3 report.py` crashes because one file under orders/ is bad. Answer with that file's name alone.",
        {
            "report.py": """
                import json
                from pathlib import Path

                orders = [json.loads(path.read_text()) for path in Path("orders").iterdir()]
                print(sum(order["cents"] for order in orders))
                """,
            **{
                f"orders/order_{n}.json": json.dumps({"id": n, "cents": "1730" if n == 173 else n * 10})
                for n in range(100, 220)
            },
        },
        check="""assert set(re.findall(r"order_\\d+", answer)) == {"order_173"}""",
        solution="""answer = call_tool("grep", {"pattern": '"cents": "'})["matches"][0]["path"]""",
    ),
]
