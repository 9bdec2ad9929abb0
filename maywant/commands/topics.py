"""`maywant topics`."""

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from maywant.commands.terminal import plain
from maywant.models.api.replies import Topic
from maywant.models.catalogue.rules import Rules
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.errors import HomeError
from maywant.models.flows.topics import topic_tree
from maywant.models.releases.release import Release
from maywant.models.storage.home import Home


def run(home: Home, depth: int) -> None:
    if not (active := home.registry().active):
        raise HomeError(f"{home.path} has no release. Run `maywant train DATA` first.")
    with home.release(active) as folder:
        artifacts = Release.load(folder).artifacts
    rules = [rule for rule in Controls(home).rules.all().values() if rule.holds_at(clock.now())]
    topics = topic_tree(artifacts, Rules.of(rules, artifacts.catalogue), depth=depth)
    tree = Tree(f"Topics of release {active}" if topics else "No topics: the data has no text.")
    _add(tree, topics)
    Console().print(tree)


def _add(tree: Tree, topics: list[Topic]) -> None:
    for topic in topics:
        line = Text.assemble(plain(topic.label), (f"  {topic.size:,} items, id {topic.id}", "dim"))
        _add(tree.add(line), topic.children)
