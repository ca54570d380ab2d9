from tests.evals.tasks import data, features, fixes, questions, renames

TASKS = {task.name: task for kind in (fixes, renames, features, questions, data) for task in kind.TASKS}
