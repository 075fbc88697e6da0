"""The flags that a log of answers remembers, so that DATA alone resumes it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from textgraph_tui.config.options import Options
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import EncoderSettings, ProtocolSettings, ReadSettings
from textgraph_tui.config.supervision import SupervisionSettings
from textgraph_tui.labelling.answers import AnswerLog
from textgraph_tui.pipeline.encoders import resolve_encoder
from textgraph_tui.pipeline.supervision import resolve_supervision


def lasting_settings(request: TrainRequest) -> list[Options]:
    """What to remember of a request, with paths that hold in any folder."""
    encoder = resolve_encoder(request) if request.encoder.encoder else EncoderSettings()
    seed = ProtocolSettings(seed=request.protocol.seed)  # the random order depends on it
    return [request.reading, encoder, resolve_supervision(request), seed]


def resumed(request: TrainRequest, log: AnswerLog) -> tuple[TrainRequest, list[str]]:
    """Fill in the flags that the request leaves out. An empty value drops a remembered one.

    Returns:
        The request, and a warning for each remembered file that is gone. The answers do not
        depend on such a file, so it must not keep anyone from them.
    """
    warnings = []

    def chosen(flag: str, given: str | None, remembered: str | None) -> str | None:
        if given is not None:
            return given or None
        if remembered and Path(remembered).is_absolute() and not Path(remembered).exists():
            warnings.append(f"{remembered} is gone. To go on with it, give --{flag} its new path.")
            return None
        return remembered

    encoder = chosen("encoder", request.encoder.encoder, log.settings(EncoderSettings).encoder)
    files = {
        flag: chosen(flag, getattr(request.supervision, flag), remembered)
        for flag, remembered in asdict(log.settings(SupervisionSettings)).items()
    }
    seed = request.protocol.seed or log.settings(ProtocolSettings).seed
    request = replace(
        request,
        protocol=replace(request.protocol, seed=seed),
        reading=_with_flags(log.settings(ReadSettings), request.reading),
        encoder=EncoderSettings(encoder),
        supervision=SupervisionSettings(**files),
    )
    return request, warnings


def _with_flags(remembered: ReadSettings, given: ReadSettings) -> ReadSettings:
    """For a column, the empty value means that there is none, and so it is kept."""
    flags: dict[str, Any] = {
        option.name: option.default
        if value == "" and not option.name.endswith("_column")
        else value
        for option, value in given.changed()
    }
    return replace(remembered, **flags)
