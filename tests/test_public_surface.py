"""All that a program may rely on. A line of `public_surface.txt` may be added to, and never taken back."""

import dataclasses
import inspect
from pathlib import Path

import trainwatch_widgets
from tests.support import NOON, RUNS
from trainwatch_widgets import Fleet, Job, cli, demo, model
from trainwatch_widgets.job import JobOptions

RUN = RUNS / "2.9.0-prod-ok/workspace"
IN_A_STATUS = ("Rounds", "Site", "Host", "Compute", "FlareJob", "Gap", "Evidence")


def arguments(function):
    bare = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name != "self"
    ]
    return str(inspect.Signature(bare))


def described(name, thing, *, made_by_users=True):
    assert thing.__doc__, name
    if inspect.isfunction(thing) or (made_by_users and not issubclass(thing, Exception)):
        yield name + arguments(thing)
    else:
        yield name
    own = [base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("trainwatch_widgets")]
    members = {key: value for base in own for key, value in vars(base).items()}
    fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    for key in sorted({*members, *fields}):
        if not key.startswith("_") and not key.endswith(("_traits", "trait_default_generators")):
            yield f"{name}.{key}" + (arguments(members[key]) if inspect.isfunction(members.get(key)) else "")


def tables(name, thing, calls):
    for call in calls:
        table = getattr(thing, call)
        yield f"{name}.{call}: {' '.join((table() if callable(table) else table).columns)}"


def commands():
    *own, choice = cli._parser()._actions
    yield from (f"trainwatch {' '.join(option.option_strings)}" for option in own)
    for name, command in choice.choices.items():
        for option in command._actions:
            yield f"trainwatch {name} {' '.join(option.option_strings) or option.metavar}"


def surface():
    for name in sorted(trainwatch_widgets.__all__):
        made = name not in ("Status", "Finding")
        yield from described(name, getattr(trainwatch_widgets, name), made_by_users=made)
    yield f"a panel's **options: {' '.join(JobOptions.__annotations__)}"
    for name in IN_A_STATUS:
        yield from described(name, getattr(model, name), made_by_users=False)
    yield from (f"{words.__name__}: {' '.join(words)}" for words in (model.State, model.SiteState))
    with Job(RUN) as job, Fleet(RUN, now=NOON) as fleet:
        yield from tables("Job", job, ["logs", "metrics", "rounds", "usage", "files", "models"])
        yield from described("Comparison", type(both := job.compare(job)), made_by_users=False)
        yield from tables("Comparison", both, ["runs", "settings", "phases", "rounds", "sites", "metrics"])
        yield from tables("Fleet", fleet, ["jobs"])
        yield from described("Summary", type(fleet.summary()), made_by_users=False)
    yield f"demo.FAULTS: {' '.join(demo.FAULTS)}"
    for name in sorted(set(demo.__all__) - {"FAULTS"}):
        yield from described(f"demo.{name}", getattr(demo, name))
    yield from commands()


def test_the_public_surface():
    assert list(surface()) == Path(__file__).with_name("public_surface.txt").read_text().splitlines()
