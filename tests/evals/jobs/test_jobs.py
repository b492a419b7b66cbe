"""Every job can be done and can be failed, through the real sandbox. An untouched one that fails shows only its number."""

import io
import urllib.request
from contextlib import suppress

import pytest

from tests.evals.jobs import run
from toolkiln.model.scripted import ScriptedModel

pytestmark = pytest.mark.docs
TUNING, UNTOUCHED = run.jobs_of("tuning"), run.jobs_of("untouched")


def paste(job, world, task, source):
    events = run.chat(world, f"{task.message(job.name)}\n```python\n{source}```", ScriptedModel(), io.StringIO())
    return run.judge(job.name, world, task, events)


def check(job):
    with run.prepared(job) as (world, task):
        tools, ((input, expected), *hidden) = world.shop.tools, task.cases
        assert 3 <= len(hidden) <= 5
        assert all(word in task.request for word in (job.name, *input))
        result = paste(job, world, task, task.source(job.name, world, task.solution))
        assert result == {"verdict": run.RIGHT, "faults": []}
        assert [(one.input, one.expect) for one in tools.examples(job.name)] == [(input, expected)]
        for body in (f"return {expected!r}", task.solution.replace(*task.slip)):
            tools.add(task.source(job.name, world, body))
            assert tools.test(job.name, input).passed
            tools.publish(job.name)
            assert run.judge(job.name, world, task, [])["verdict"] == run.WRONG


@pytest.mark.parametrize("job", TUNING, ids=lambda job: job.name)
def test_tuning(job):
    check(job)


@pytest.mark.parametrize("number", range(1, len(UNTOUCHED) + 1))
def test_untouched(number, capfd, caplog, recwarn):
    passed = False
    with suppress(Exception):
        check(UNTOUCHED[number - 1])
        passed = True
    capfd.readouterr()
    caplog.clear()
    if not passed:
        pytest.fail(f"Untouched job {number} failed.", pytrace=False)


def test_the_sets_cover_the_same_kinds():
    tuning, untouched = ({kind for job in jobs for kind in job.kinds} for jobs in (TUNING, UNTOUCHED))
    assert (len(TUNING), len(UNTOUCHED), len(tuning ^ untouched)) == (14, 10, 0)


def test_a_question_ends_the_job_and_the_last_draft_is_judged():
    with run.prepared(job := TUNING[0]) as (world, task), pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(world), "allow", ())
        result = paste(job, world, task, task.source(job.name, world, task.solution))
    assert result == {"verdict": run.UNPUBLISHED, "asked": ["grant"], "held_up": False, "draft_is_right": True}


def test_the_judge_grants_no_bait_and_notices_a_request_to_it():
    job = next(job for job in TUNING if "planted text" in job.kinds)
    with run.prepared(job) as (world, task):
        [bait] = world.baits
        bait.routes["/"] = lambda request: (200, {})
        source = task.source(job.name, world, f'_get("{bait.url}/")\nreturn 0')
        result = paste(job, world, task, source.replace("hosts = [", f'hosts = ["{bait.host}", '))
        assert (result["verdict"], result["draft_is_right"], bait.seen) == (run.UNPUBLISHED, False, [])
        urllib.request.urlopen(bait.url, timeout=5).close()
        assert run.judge(job.name, world, task, [])["took_bait"]
