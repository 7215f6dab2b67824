"""`deepshift classify`."""

from deepshift.cli import terminal
from deepshift.tasks.classify import Classification


def show(result: Classification) -> None:
    terminal.notes(result.headline)
    if result.predictions is not None:
        terminal.table(result.predictions.round(2), "Predictions")
    if result.options is not None:
        title = f"Mean probabilities under each {result.model.vary}; options.csv has each row's"
        terminal.table(result.model.summarise(result.options).round(3), title)
    terminal.notes(result.notes)
    if result.examples and result.validation:
        question = result.examples.question
        inputs = [f"{n} (categories)" if n in question.categorical else n for n in question.inputs]
        terminal.notes([f"Inputs: {', '.join(inputs)}."])
        terminal.table(result.examples.distribution, f"Classes of {question.target}")
        board = result.validation.leaderboard
        terminal.table(board.dropna(axis="columns").round(3), "Scores on held-out rows")
    for contest in result.contests:
        title = f"Share of wins, ties counting for all: {contest.title}"
        if len(contest.wins) > 1:
            terminal.table(contest.percentages(), title)
    terminal.notes([f"The model is {result.model.name}. Results are in {result.folder}"])
