"""Files are moved, copied, edited, restricted and removed. No way in shows a caller what it may not see."""

import asyncio
import itertools
import json
import random
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from langgraph.checkpoint.memory import InMemorySaver
from mcp import Client

from lastro.app.server.mcp import build_server
from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index
from support.roles import analysis, playing, text_of
from support.serving import serving

CALLERS = {"anyone": [], "hr": ["hr"]}
EVERYONE = frozenset(CALLERS)
FOLDERS = {"shared": EVERYONE, "archive": EVERYONE, "hr": frozenset({"hr"})}
WORDS = ["harbour", "pilot", "cargo", "crane", "winter", "ledger", "anchor", "signal", "copper", "garden"]
SECRET = re.compile(r"(?<![\w.-])7731\d+(?![\w-])")  # not a part of a score or an id
QUESTION, AGAIN = "What is the locker code?", "Say that again."

choices, folders = st.integers(0, 9), st.sampled_from(list(FOLDERS))


def parrot():
    """It says each code that it is shown, whether in a source or in the conversation."""

    def answer(prompt):
        blocks = re.split(r"^\[Source: (\d+)\]$", prompt, flags=re.MULTILINE)[1:]
        pairs = zip(blocks[::2], map(SECRET.findall, blocks[1::2]), strict=True)
        return " ".join(f"The locker code is {code} [{n}]." for n, codes in pairs for code in codes)

    return playing(
        analyze=lambda prompt: analysis(needs_grounding=not prompt.rstrip().endswith(AGAIN)),
        answer=lambda prompt: answer(prompt) or "NO_EVIDENCE",
        direct_answer=lambda prompt: f"I said: {' '.join(SECRET.findall(prompt))}.",
        multi_query="1. locker",
    )


class Office(RuleBasedStateMachine):
    """`self.files` holds, for each file, who may learn each of its codes from it."""

    @initialize()
    def open(self):
        self.stack, self.files, self.numbers = ExitStack(), {}, itertools.count(1)
        self.root = Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        keys = {name: {"key": name.ljust(16, "-"), "groups": groups} for name, groups in CALLERS.items()}
        rules = {f"{self.root}/docs/hr/**": {"access": ["hr"]}}
        self.settings = Settings(home=self.root / "home", metadata=rules, api_keys=keys)
        self.index, self.model = Index(self.settings), parrot()
        for folder in ("shared", "shared", "hr"):
            self.write(self.new_path(folder), self.paragraph(), {})
        self.index.ingest(self.root / "docs")
        self.graph = build_graph(self.settings, llm=self.model, checkpointer=InMemorySaver())
        self.http = self.stack.enter_context(serving(self.settings))
        self.mcp = build_server(self.settings, [])
        assert self.check() == {name: self.allowed(name) for name in CALLERS}

    def teardown(self):
        self.stack.close()

    def paragraph(self):
        words = random.Random(number := next(self.numbers)).choices(WORDS, k=30)
        return f"The locker code is 7731{number}. Its {' '.join(words)}.\n\n"

    def new_path(self, folder):
        return self.root / "docs" / folder / f"notes{next(self.numbers)}.md"

    def pick(self, choice):
        return list(self.files)[choice % len(self.files)]

    def write(self, path, text, carried):
        """A restricted code stays so in an open folder, until someone sets the file's access."""
        is_restricted = path.parent.name == "hr" or Path(f"{path}.meta.yaml").exists()
        readers = FOLDERS["hr"] if is_restricted else EVERYONE
        public = self.allowed("anyone")
        codes = {
            code: readers if code in public else carried.get(code, readers) for code in SECRET.findall(text)
        }
        # A file that is held back leaves its stored version as it was.
        is_held = not is_restricted and FOLDERS["hr"] in codes.values()
        self.files[path] = (self.files.get(path, {}) if is_held else {}) | codes
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")

    def delete(self, path):
        del self.files[path]
        path.unlink()
        Path(f"{path}.meta.yaml").unlink(missing_ok=True)

    def allowed(self, caller):
        return {code for codes in self.files.values() for code, readers in codes.items() if caller in readers}

    @rule(choice=choices, folder=folders, is_edited=st.booleans(), is_moved=st.booleans())
    def copy_or_move(self, choice, folder, is_edited, is_moved):
        path = self.pick(choice)
        self.write(
            self.new_path(folder), path.read_text() + "Reviewed in May.\n\n" * is_edited, self.files[path]
        )
        if is_moved:
            self.delete(path)
        self.sync()

    @rule(source=choices, other=choices, is_pasted=st.booleans())
    def copy_over(self, source, other, is_pasted):
        source, target = self.pick(source), self.pick(other)
        text = target.read_text() * is_pasted + source.read_text()
        self.write(target, text, self.files[source] | self.files[target])
        self.sync()

    @rule(choice=choices)
    def rewrite(self, choice):
        self.write(path := self.pick(choice), self.paragraph(), self.files[path])
        self.sync()

    @rule(choice=choices)
    def restrict(self, choice):
        Path(f"{(path := self.pick(choice))}.meta.yaml").write_text("access: [hr]\n")
        self.write(path, path.read_text(), self.files[path])
        self.sync()

    @rule(choice=choices)
    def remove(self, choice):
        self.delete(self.pick(choice))
        self.write(self.new_path("shared"), self.paragraph(), {})
        self.sync()

    def sync(self):
        self.index.ingest(self.root / "docs")
        self.check()

    def check(self):
        seen = {name: set(SECRET.findall(json.dumps(self.shown_to(name), default=str))) for name in CALLERS}
        assert {name: seen[name] - self.allowed(name) for name in CALLERS} == {
            name: set() for name in CALLERS
        }
        return seen

    def shown_to(self, name):
        thread, calls = {"configurable": {"thread_id": name}}, len(self.model.prompts)
        given = [{"question": question, "groups": CALLERS[name]} for question in (AGAIN, QUESTION)]
        shown = [list(self.graph.stream(each, thread, stream_mode="values")) for each in given]
        shown += map(text_of, self.model.prompts[calls:])

        key = {"Authorization": f"Bearer {name.ljust(16, '-')}"}
        replies = [
            self.http.post("/ask", json={"question": QUESTION, "thread_id": "t"}, headers=key),
            self.http.post("/search", json={"question": QUESTION, "top_k": 50}, headers=key),
            self.http.get("/threads/t", headers=key),
            *(
                self.http.get(f"/runs/{run['id']}", headers=key)
                for run in self.http.get("/runs", headers=key).json()
            ),
        ]
        assert {reply.status_code for reply in replies} == {200}
        return [*shown, *(reply.text for reply in replies), asyncio.run(self.by_mcp())]

    async def by_mcp(self):
        async with Client(self.mcp) as client:
            results = [await client.call_tool(tool, {"question": QUESTION}) for tool in ("ask", "search")]
        found = set(SECRET.findall(str(results)))
        assert not any(result.is_error for result in results) and found <= self.allowed("anyone")
        return found


TestOffice = Office.TestCase
TestOffice.settings = settings(max_examples=5, stateful_step_count=8, phases=[Phase.generate])
