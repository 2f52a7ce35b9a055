"""How much disk a run of long replies takes."""

import random
from pathlib import Path

from measure import REPOSITORY, once, write_tasks
from slow_server import Server, response_with

STUDY = """
use std.baselines { majority_vote, private_first_debate }
agents panel { solver[5] { model: openai("m", url: "URL", temperature: 0.7, concurrency: 256) } }
experiment main {
  data: load("tasks.jsonl")
  agents: panel
  methods: [majority_vote, private_first_debate(rounds: 3)]
}
"""


class WordyServer(Server):
    """Its replies are 2 to 4 KB of the manual's words in random order, which compress worse than prose."""

    def __init__(self) -> None:
        super().__init__()
        pages = sorted((REPOSITORY / "docs").rglob("*.md"))
        self.words = [word for page in pages for word in page.read_text().split() if word.isalpha()]
        self.draws = random.Random(1)
        self.reply_bytes = 0

    def prose(self) -> str:
        words = " ".join(self.draws.choices(self.words, k=1000))
        return words[: self.draws.randint(2000, 4000)]

    def response(self) -> bytes:
        text = f"{self.prose()}\nAnswer: {self.draws.choice('ABCD')}\nConfidence: 0.8"
        self.reply_bytes += len(text.encode())
        return response_with(text)


def storage(cider: Path) -> str:
    figures = []
    for tasks in [200, 2000]:
        write_tasks(tasks)
        with WordyServer() as server:
            Path("a.cider").write_text(STUDY.replace("URL", server.url))
            once(cider, "run", "a.cider")
        stored = sum(path.stat().st_size for path in Path("runs").rglob("*") if path.is_file())
        ratio = stored / server.reply_bytes
        figures.append(f"{tasks} tasks: {stored / 1e6:.1f} MB, {ratio:.2f} times the replies")
    return "; ".join(figures)
