"""How the program describes itself: the help, the manual page and completion."""

import re
import shlex
import shutil
import subprocess
import tempfile
import unittest

from program import EXAMPLES, run
from skips import require


def commands():
    return re.findall(r"^  ([a-z]+)  ", run("--help")[1], re.MULTILINE)


def flags_of(command):
    return re.findall(r"^  (?:-\w,)?(--[a-z-]+)", run(command, "--help")[1], re.MULTILINE)


def completions(line):
    call = f"COMP_WORDS=(stowage {line}); COMP_CWORD={len(line.split())}; _stowage; echo ${{COMPREPLY[@]}}"
    script = run("completion", "bash")[1]
    return output_of("bash", script + call).split()


def output_of(shell, script):
    require(shutil.which(shell), f"{shell} is not installed")
    options = {"capture_output": True, "text": True, "check": True, "timeout": 60, "cwd": EXAMPLES}
    return subprocess.run([shell, "-c", script], **options).stdout


def fish_completions(line):
    text = output_of("fish", f"{run('completion', 'fish')[1]}complete -C 'stowage {line}'")
    return [each.split("\t")[0] for each in text.splitlines()]


def zsh_completed(line):
    """The line after a Tab. zsh completes only at a terminal."""
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(run("completion", "zsh")[1])
        script.flush()
        setup = f'autoload compinit; compinit -Du; source {script.name}; stowage() {{ echo "GOT<$*>"; exit }}'
        typing = f"zpty -w z {shlex.quote(setup)}; zpty -w z $'stowage {line}\\t'"
        screen = output_of("zsh", f"zmodload zsh/zpty; zpty z zsh -fi; {typing}; zpty -r z")
    return re.findall("GOT<(.*?)>", screen)[-1]


class Help(unittest.TestCase):
    def test_the_commands_are_grouped_by_task_and_each_has_an_example(self):
        overview = run("--help")[1]
        self.assertRegex(overview, r"\nBefore you change a cluster:\n  check ")
        self.assertIn("simulate", commands())
        for command in commands():
            self.assertRegex(overview, rf"\n  {command} .*\n +\$ .*stowage {command}")

    def test_each_command_that_answers_says_what_its_exit_status_means(self):
        pages = {command: run(command, "--help")[1] for command in commands()}
        answering = [command for command, page in pages.items() if "\n  --report " in page]
        self.assertIn("capacity", answering)
        self.assertEqual([command for command in answering if "\nExit status: 0 " not in pages[command]], [])

    def test_help_is_also_a_word_as_in_kubectl(self):
        self.assertEqual(run("help"), run("--help"))
        self.assertEqual(run("help", "place"), run("place", "--help"))

    def test_choices_follow_their_flag(self):
        self.assertIn("--output {table,json}", run("explain", "--help")[1])

    def test_the_version_names_the_backends(self):
        self.assertRegex(run("--version")[1], r"^stowage \d.*\nbackends: (cuda, )?cpu, reference\n$")

    def test_the_manual_page_has_every_command_and_flag(self):
        sections = dict(re.findall(r"(?s)\n\.SS (\w+)(.*?)(?=\n\.S[SH] )", run("man")[1].replace("\\-", "-")))
        self.assertEqual(list(sections), commands())
        for command, section in sections.items():
            for flag in flags_of(command)[1:]:
                self.assertIn(f"{flag}\\fR", section, command)

    def test_bash_completes_commands_flags_and_choices(self):
        self.assertEqual(completions("s"), ["snapshot", "survive", "size", "simulate", "serve"])
        self.assertEqual(completions("survive x --"), flags_of("survive"))
        self.assertEqual(completions("size -o j"), ["json"])
        self.assertEqual(completions("completion f"), ["fish"])
        self.assertEqual(completions("place --output = j"), ["json"])
        self.assertEqual(completions("simulate --queueing fcfs,e"), ["fcfs,easy"])
        self.assertEqual(completions("generate gpu"), ["gpu-nodes", "gpu-jobs"])
        self.assertEqual(completions("compare --config de"), ["default", "devices.yaml"])
        self.assertEqual(completions("help su"), ["survive"])

    def test_fish_completes_them_too(self):
        self.assertEqual(fish_completions("surv"), ["survive"])
        self.assertEqual(fish_completions("survive --each no"), ["node"])
        self.assertEqual(fish_completions("place --no-pre"), ["--no-preemption"])
        self.assertEqual(fish_completions("place kueu"), ["kueue.yaml"])

    def test_zsh_completes_them_too(self):
        self.assertEqual(zsh_completed("surv"), "survive")
        self.assertEqual(zsh_completed("place --output=j"), "place --output=json")
        self.assertEqual(zsh_completed("simulate --queueing fcfs,e"), "simulate --queueing fcfs,easy")
        self.assertEqual(zsh_completed("bench flee"), "bench fleet")
        self.assertEqual(zsh_completed("place --strict kueu"), "place --strict kueue.yaml")


if __name__ == "__main__":
    unittest.main()
