"""Kills a server again and again under writers with slices, late labels and corrections, then checks every slice."""

from tests.operations.traffic import kill_repeatedly

from .deployment import STORES, Deployment
from .harness import options_parser, print_heading, print_row


def main() -> None:
    parser = options_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=50, help="of kills")
    parser.add_argument("--store", choices=STORES, nargs="+", default=STORES, help="a run each")
    options = parser.parse_args()
    print_heading(["store", "kills", "writers", "rows acknowledged, and each found once"])
    for store in options.store:
        with Deployment(store) as deployment:
            traffic = kill_repeatedly(deployment.server, options.rounds)
            print_row([store, str(options.rounds), str(len(traffic.acknowledged)), f"{traffic.check():,}"])


if __name__ == "__main__":
    main()
