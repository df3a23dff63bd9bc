"""`evalgauge completion`."""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Prints a script that completes commands, options and model names.

    \b
    eval "$(evalgauge completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "evalgauge", "_EVALGAUGE_COMPLETE", f"{shell}_source")
