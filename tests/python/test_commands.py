"""The functions give what the program's commands give."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import typing
import unittest
import warnings
from pathlib import Path

import stowage
from program import EXAMPLES, ROOT, listing, node, pod, run
from stowage._program import flag_of
from stowage._sources import OpenFile

SHOP = EXAMPLES / "shop"
QUESTIONS = EXAMPLES / "questions"
ZONE = "topology.kubernetes.io/zone"
NO_CPU = "0/1 nodes are available: 1 Insufficient cpu."

# A call of each function that asks a question.
CALLS = {
    "explain": (SHOP, {"pod": "shop/cache-1"}),
    "capacity": (SHOP, {"workload": QUESTIONS / "checkout.yaml"}),
    "size": (QUESTIONS / "checkout.yaml", {"node_template": QUESTIONS / "node.yaml"}),
    "compare": (SHOP, {"config": EXAMPLES / "bin-packing.yaml"}),
    "check": (SHOP, {"apply": QUESTIONS / "release.yaml", "namespace": "shop"}),
    "survive": (QUESTIONS / "pools.yaml", {"each": ZONE, "trials": 2}),
    "consolidate": (QUESTIONS / "pools.yaml", {"trials": 2}),
    "upgrade": (QUESTIONS / "pools.yaml", {"by": "pool", "max_surge": "50%"}),
}
# The commands that have no function, and the flags that only concern a terminal or a file.
OTHER_COMMANDS = {"bench", "completion", "convert", "kube", "man", "serve", "snapshot"}
OTHER_FLAGS = {"--all", "--help", "--output"}
WHERE_ALL_CHANGES_JSON = {"survive", "upgrade"}


def outcomes(plan):
    return [(each.pod, each.node, each.reason) for each in plan.decisions]


def printed(*arguments):
    status, out, err = run(*arguments, "-o", "json")
    assert status in (0, 1), err
    return json.loads(out) | {"ok": status == 0}


def literals_in(hint):
    return {hint} if isinstance(hint, str) else set().union(*map(literals_in, typing.get_args(hint)))


class Quiet(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=stowage.StowageWarning))


class Signatures(unittest.TestCase):
    def commands(self):
        names = set(re.search(r"\|\| words='(.*?)--help", run("completion", "bash")[1])[1].split())
        self.assertIn("place", names)
        return sorted(names - OTHER_COMMANDS)

    def test_each_command_has_a_function_with_its_flags_and_their_choices(self):
        for command in self.commands():
            with self.subTest(command):
                self.assertIn(command, stowage.__all__, "add it to python/stowage/_commands.py")
                (options,) = typing.get_args(typing.get_type_hints(getattr(stowage, command))["options"])
                hints = {flag_of(name): hint for name, hint in typing.get_type_hints(options).items()}
                lines = re.findall(r"^  (?:-\w,)?(--[\w-]+) ?(\S*)", run(command, "--help")[1], re.MULTILINE)
                others = OTHER_FLAGS - {"--all"} if command in WHERE_ALL_CHANGES_JSON else OTHER_FLAGS
                flags = {flag: form for flag, form in lines if flag not in others}
                self.assertCountEqual(hints, flags, "update python/stowage/_options.py")
                for flag, form in flags.items():
                    choices = set(re.findall(r"[\w-]+", form)) if "{" in form else set()
                    self.assertEqual(literals_in(hints[flag]), choices, flag)
                    if form.startswith("FILE") and flag != "--report":
                        self.assertIn(OpenFile, typing.get_args(hints[flag]), f"{flag} should be a Source")
                    if not form:
                        self.assertIs(hints[flag], bool, flag)

    def test_a_wrong_or_missing_option_is_named(self):
        with self.assertRaisesRegex(TypeError, r"place\(\) has no option 'sed', but .*seed"):
            stowage.place(SHOP, sed=1)
        with self.assertRaisesRegex(TypeError, "needs the keyword argument 'pod'"):
            stowage.explain(SHOP)
        with self.assertRaisesRegex(stowage.InputError, "^--threads: -1 is not a whole number from 1 to [0-9]+$"):
            stowage.place(SHOP, threads=-1)


class Plans(Quiet):
    def test_a_plan_has_all_of_the_programs_json(self):
        cases = [([EXAMPLES / f"{name}.yaml"], {}) for name in ("preemption", "volumes", "devices", "kueue", "gangs")]
        cases += [([SHOP], {"seed": 0}), ([EXAMPLES / "policy/backfill.yaml"], {}), ([SHOP], {"optimize": "nodes"})]
        cases += [([SHOP / "nodes.yaml", QUESTIONS / "running.yaml"], {"drain": f"{ZONE}=b", "as_": "cordoned"})]
        for sources, options in cases:
            with self.subTest(sources=sources, options=options):
                plan = stowage.place(*sources, **options)
                expected = printed("place", *sources, *(f"{flag_of(name)}={value}" for name, value in options.items()))
                self.assertEqual(
                    list(plan.decisions),
                    [stowage.Decision(**{"node": None, "reason": None} | each) for each in expected["decisions"]],
                )
                del plan.summary["seconds"], expected["summary"]["seconds"]
                self.assertEqual(plan | {"decisions": None}, expected | {"decisions": None})

    def test_a_decision_names_the_cards_of_a_share(self):
        plan = stowage.place(EXAMPLES / "gpu-sharing.yaml")
        cards = {each.pod.removeprefix("default/"): list(each.gpus) for each in plan.decisions}
        self.assertEqual(cards, {"serve-0": [0], "serve-1": [1], "serve-2": [], "notebook": [0]})

    def test_decisions_are_a_sequence_and_columns(self):
        plan = stowage.place(node("a"), pod("x", 3), pod('y"]}', 3))
        decisions = plan.decisions
        self.assertEqual((len(decisions), plan.ok, repr(plan)), (2, False, "<Plan: 1 of 2 pods placed>"))
        self.assertEqual(
            decisions.columns(), {"pod": ["shop/x", 'shop/y"]}'], "node": ["a", None], "reason": [None, NO_CPU]}
        )
        self.assertEqual([decisions["shop/x"], decisions[-1]], decisions[:])
        self.assertEqual(repr(decisions[0]), "Decision(pod='shop/x', node='a')")
        self.assertIn("shop/x", decisions)
        self.assertRaises(IndexError, decisions.__getitem__, 2)
        self.assertRaises(KeyError, decisions.__getitem__, "shop/z")
        self.assertEqual(list(stowage.place(node("a")).decisions), [])

    def test_every_form_of_source_gives_the_same_plan(self):
        objects = [node("a"), pod("x", 3), pod("y", 3)]
        text = "\ufeff" + "".join(f"--- {json.dumps(each)}\r\n" for each in objects)
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "-cluster.yaml").write_text(text)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)
        for source in (
            objects,
            iter([None, *objects]),
            {"kind": "List", "items": objects},
            listing(*objects),
            listing(*objects).decode(),
            text,
            io.StringIO(text),
            [objects[0], listing(objects[1]), [objects[2]]],
            folder,
            "-cluster.yaml",
        ):
            with self.subTest(source):
                self.assertEqual(outcomes(stowage.place(source)), [("shop/x", "a", None), ("shop/y", None, NO_CPU)])
        self.assertEqual(len(stowage.place(ROOT / "tests/cli/stored/version-1/cluster.pb").decisions), 7)

    def test_an_error_names_the_object_and_the_field(self):
        where = r"^source(:\d+)?: Pod shop/x: spec.containers\[0\].resources.requests.cpu: "
        with self.assertRaisesRegex(stowage.InputError, where):
            stowage.place(node("a"), pod("x", "much"))
        with self.assertRaisesRegex(ValueError, "^nowhere.yaml: No such file"):
            stowage.place("nowhere.yaml")
        with self.assertRaisesRegex(TypeError, "source: expected a path.* not int"):
            stowage.place(7)

    def test_a_switch_takes_any_truth_value(self):
        for value, victims in ((0, ["shop/report"]), (1, ())):
            plan = stowage.place(EXAMPLES / "preemption.yaml", no_preemption=value)
            self.assertEqual(plan.decisions[0].victims, victims)

    def test_an_empty_list_does_not_stand_for_the_default(self):
        self.assertRaisesRegex(stowage.InputError, "input is required", stowage.place, [])
        with self.assertRaisesRegex(stowage.InputError, "--workload is required"):
            stowage.capacity(SHOP, workload=[])

    def test_a_warning_points_at_the_callers_line_and_strict_refuses(self):
        with self.assertWarnsRegex(stowage.StowageWarning, "the input has no nodes") as caught:
            plan = stowage.place(pod("x"))
        self.assertEqual(caught.filename, __file__)
        self.assertIn("no nodes", plan.warnings[0].message)
        with self.assertRaisesRegex(stowage.InputError, "--strict: no answer"):
            stowage.place(node("a"), pod("x") | {"spec": {"containers": [{}], "runtimeClassName": "lost"}}, strict=True)


class Questions(Quiet):
    def test_an_answer_is_the_programs_json_and_has_the_members_that_it_declares(self):
        for command, (source, options) in CALLS.items():
            with self.subTest(command):
                answer = getattr(stowage, command)(source, **options)
                flags = (f"{flag_of(name)}={value}" for name, value in options.items())
                self.assertEqual(answer, printed(command, source, *flags))
                for member in type(answer).__annotations__:
                    getattr(answer, member)
                self.assertIn(getattr(answer, "_main_table", "warnings"), answer)

    def test_members_are_attributes(self):
        answer = stowage.capacity(node("a", 7), workload=pod("x", 2))
        self.assertEqual((answer.copies, answer.runs_out, answer.after.cpu.allocated), (3, "cpu", 6))
        self.assertIsInstance(answer.workloads, stowage.Table)
        self.assertIn("runs_out", dir(answer))
        self.assertRaisesRegex(AttributeError, "no 'copys' here, but .*copies", getattr, answer, "copys")

    def test_all_adds_the_moves_that_succeed(self):
        source, options = QUESTIONS / "pools.yaml", {"each": ZONE, "settle": True}
        self.assertEqual(
            [len(stowage.survive(source, all=each, **options).domains[0].moves) for each in (False, True)], [1, 4]
        )

    def test_a_configuration_in_memory_is_named_by_its_position(self):
        packing = (EXAMPLES / "bin-packing.yaml").read_text()
        plain = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        configs = stowage.compare(SHOP, config=["default", plain, plain, packing]).configs
        self.assertEqual([each.config for each in configs], ["default", "config[1]", "config[2]", "config[3]"])
        self.assertEqual([each.nodes_in_use for each in configs[:3]], [4, 4, 4])

    def test_a_catalog_and_amounts_may_be_in_memory(self):
        catalog = "InstanceType,vCPUs,MemoryGiB,Price\nsmall,2,8,1\nlarge,4,16,3\n"
        for reserved, expected in (({"cpu": "0"}, "small"), ({"cpu": "500m", "memory": "8%"}, "large")):
            answer = stowage.size(pod("x", 2), minimize="cost", catalog=catalog, reserved=reserved)
            self.assertEqual([each.type for each in answer.add], [expected])

    def test_a_report_is_written(self):
        page = Path(self.enterContext(tempfile.TemporaryDirectory()), "plan.html")
        self.assertEqual(stowage.place(node("a"), pod("x"), report=page).decisions.nodes, ["a"])
        self.assertIn("<html", page.read_text())

    def test_a_replay_has_runs_however_many_there_are(self):
        nodes, trace = EXAMPLES / "simulate/nodes.yaml", EXAMPLES / "simulate/jobs.csv"
        one = stowage.simulate(nodes, trace=trace.read_text(), queueing="easy")
        two = stowage.simulate(nodes, trace=trace, queueing=["fcfs", "easy"])
        self.assertEqual([run.name for run in one.runs + two.runs], ["easy", "fcfs", "easy"])
        self.assertEqual(one.jobs, two.runs[1].jobs)
        self.assertEqual(one.jobs, printed("simulate", nodes, "--trace", trace, "--queueing", "easy")["jobs"])


class LongCalls(unittest.TestCase):
    """The program waits on a named pipe, so a call lasts as long as the test wants."""

    def setUp(self):
        self.pipe = Path(self.enterContext(tempfile.TemporaryDirectory()), "cluster")
        os.mkfifo(self.pipe)

    def test_other_threads_run_meanwhile(self):
        writer = threading.Thread(target=self.pipe.write_bytes, args=[listing(node("a"), pod("x"))])
        writer.start()
        self.assertEqual(stowage.place(self.pipe).decisions.nodes, ["a"])
        writer.join()

    def test_ctrl_c_stops_the_program(self):
        script = "import stowage, sys\ntry: stowage.place(sys.argv[1])\nexcept KeyboardInterrupt: print('stopped')"
        with subprocess.Popen([sys.executable, "-c", script, self.pipe], stdout=subprocess.PIPE, text=True) as python:
            with self.pipe.open("wb", buffering=0) as pipe:
                python.send_signal(signal.SIGINT)
                self.assertEqual(python.communicate(timeout=120)[0], "stopped\n")
                self.assertRaises(BrokenPipeError, pipe.write, b"\n" * (1 << 20))


if __name__ == "__main__":
    unittest.main()
