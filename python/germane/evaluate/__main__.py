"""Compare a model's answers on whole and on compressed input."""

import argparse
import sys
from collections.abc import Sequence

from germane import EmbeddingError
from germane.evaluate import EvaluationError, coding, flags, qa, report, swe_bench, trials
from germane.evaluate.endpoint import Endpoint

_EVALUATIONS = {"swe-bench": swe_bench, "coding": coding, "qa": qa}


def main(command_line: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m germane.evaluate", description=__doc__)
    commands = parser.add_subparsers(dest="evaluation", required=True)
    for name, module in _EVALUATIONS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_flags(command)
        flags.add_shared(command, f"germane-{name}.json")
    arguments = parser.parse_args(command_line)
    settings = flags.settings(arguments)
    try:
        endpoint = Endpoint.from_flags(arguments)
        planned = _EVALUATIONS[arguments.evaluation].plan(arguments, endpoint)
        records = trials.run(planned, settings, arguments.output)
        summary = report.summarise(records, endpoint.prices)
        report.write(arguments.output, settings, summary, records)
    except (EvaluationError, EmbeddingError, OSError, ValueError) as error:
        print(f"germane: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ngermane: stopped; the same command goes on from here", file=sys.stderr)
        return 130
    print(report.table(summary))
    errors = [record["error"] for record in records if record["error"]]
    if errors:
        advice = "they count as 0, and the same command tries them again"
        print(f"germane: {len(errors)} trials failed ({errors[-1]}): {advice}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
