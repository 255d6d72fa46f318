"""Twelve small functions to write, each with assertions that the model is not shown."""

from typing import NamedTuple


class Task(NamedTuple):
    signature: str
    description: str
    checks: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0]


TASKS = (
    Task(
        "collapse_ranges(numbers: list[int]) -> str",
        "Sort the distinct numbers and join them with commas, writing each run of two or more "
        "consecutive ones as 'first-last'.",
        ("f([5, 1, 2, 3, 9, 8, 2]) == '1-3,5,8-9'", "f([]) == ''", "f([4]) == '4'"),
    ),
    Task(
        "parse_duration(text: str) -> int",
        "Return the seconds in a duration such as '1h30m5s'. The units are d, h, m and s, and any "
        "of them may be missing.",
        ("f('1h30m5s') == 5405", "f('2d') == 172800", "f('90m') == 5400", "f('') == 0"),
    ),
    Task(
        "split_bill(cents: int, people: int) -> list[int]",
        "Split an amount as evenly as possible. The larger shares come first.",
        ("f(100, 3) == [34, 33, 33]", "f(2, 4) == [1, 1, 0, 0]", "f(8, 2) == [4, 4]"),
    ),
    Task(
        "column_label(number: int) -> str",
        "Return a spreadsheet's label for a column, where 1 is 'A' and 27 is 'AA'.",
        ("f(1) == 'A'", "f(26) == 'Z'", "f(52) == 'AZ'", "f(703) == 'AAA'"),
    ),
    Task(
        "rooms_needed(meetings: list[tuple[int, int]]) -> int",
        "Return the fewest rooms that hold meetings given as (start, end). A room is free again "
        "at the moment its meeting ends.",
        ("f([(1, 4), (2, 5), (4, 6)]) == 2", "f([]) == 0", "f([(1, 2), (2, 3)]) == 1"),
    ),
    Task(
        "dotted_keys(settings: dict) -> dict",
        "Flatten nested dictionaries into one whose keys are the paths joined with dots. An empty "
        "dictionary leaves no key.",
        ("f({'a': {'b': 1, 'c': {'d': [2]}}}) == {'a.b': 1, 'a.c.d': [2]}", "f({'a': {}}) == {}"),
    ),
    Task(
        "newest_version(versions: list[str]) -> str",
        "Return the highest of some dotted version numbers, comparing their parts as numbers.",
        ("f(['1.9', '1.10', '1.2.5']) == '1.10'", "f(['2', '2.0.1']) == '2.0.1'"),
    ),
    Task(
        "fill_gaps(readings: list) -> list",
        "Replace each None with the nearest value before it, and leave out those with none before.",
        ("f([None, 1, None, 0, None]) == [1, 1, 0, 0]", "f([None]) == []"),
    ),
    Task(
        "shorten_middle(text: str, width: int) -> str",
        "If the text is longer than width, replace its middle with '~' so that it is exactly that "
        "long. The start gets the odd character.",
        ("f('abcdefghij', 6) == 'abc~ij'", "f('abc', 3) == 'abc'", "f('abcd', 2) == 'a~'"),
    ),
    Task(
        "competition_ranks(scores: list[int]) -> list[int]",
        "Return each score's rank, 1 being the highest. Equal scores share a rank, and the ranks "
        "after them are skipped.",
        ("f([50, 80, 80, 10]) == [3, 1, 1, 4]", "f([]) == []"),
    ),
    Task(
        "unique_names(names: list[str]) -> list[str]",
        "Keep the first use of each name, and append ' (2)', ' (3)' and so on to its later uses.",
        ("f(['a', 'b', 'a', 'a']) == ['a', 'b', 'a (2)', 'a (3)']", "f([]) == []"),
    ),
    Task(
        "deepest_drop(prices: list[int]) -> int",
        "Return the largest fall from a price to any later one, or 0 if prices never fall.",
        ("f([3, 9, 4, 12, 5, 6]) == 7", "f([1, 2, 3]) == 0", "f([]) == 0"),
    ),
)
