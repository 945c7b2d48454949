from django.apps.registry import Apps
from django.db import migrations, models

_MOVED = {
    "inference.jobs.run": "inference.jobs.checkpoint_jobs.run",
    "inference.files.jobs.score_file": "inference.jobs.file_jobs.score_file",
}


def follow_moved_functions(apps: Apps, schema_editor: object) -> None:
    """A queued job's ticket in django-tasks-db holds the dotted path of the function that runs it."""
    tickets = apps.get_model("django_tasks_database", "DBTaskResult").objects
    for old, new in _MOVED.items():
        tickets.filter(task_path=old).update(task_path=new)


class Migration(migrations.Migration):
    dependencies = [("inference", "0002_replicas"), ("django_tasks_database", "0001_initial")]

    operations = [
        *(
            migrations.AlterField(model_name=model, name="task", field=models.CharField(max_length=60))
            for model in ("checkpoint", "evaluationset", "filejob")
        ),
        migrations.RunPython(follow_moved_functions, migrations.RunPython.noop),
    ]
