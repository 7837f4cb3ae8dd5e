"""Reads a `.pt2` file, or says what is wrong with it."""

import os
import zipfile

from torch.export import ExportedProgram
from torch.export.pt2_archive._package import load_pt2

from frit import Error
from frit._torch.fallbacks import describe_error

_PROGRAM = "models/model.json"
# What other zip files of PyTorch hold, by the first of these that starts the name of a member.
_OTHER_CONTENTS = {
    "data/aotinductor/": "it holds code that AOTInductor has compiled",
    "models/": "its programs have other names than 'model'",
    "serialized_exported_program.json": "it has the format of PyTorch 2.7, so save it again",
    "constants.pkl": "it holds TorchScript",
    "data.pkl": "it was written by torch.save",
}


def read_program(path: str | os.PathLike[str]) -> ExportedProgram:
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            with zipfile.ZipFile(file) as archive:
                _require_program(name, archive)
            file.seek(0)
            # `torch.export.load` would replace the cause of a failure by a hint at its log.
            return load_pt2(file).exported_programs["model"]
    except Error:
        raise
    except zipfile.BadZipFile as error:
        raise Error(f"{name} is cut off, or is no .pt2 file: {error}") from error
    except Exception as error:
        raise Error(f"PyTorch cannot read {name}: {describe_error(error)}") from error


def _require_program(name: str, archive: zipfile.ZipFile) -> None:
    if all(each.header_offset for each in archive.infolist()):
        raise zipfile.BadZipFile("only a zip file inside it has an end")
    members = [member.split("/", 1)[-1] for member in archive.namelist()]  # All share one folder.
    if _PROGRAM not in members:
        known = (
            contents
            for start, contents in _OTHER_CONTENTS.items()
            if any(member.startswith(start) for member in members)
        )
        contents = next(known, "it is some other zip file")
        raise Error(f"{name} is no file of torch.export.save: {contents}")
    if damaged := archive.testzip():  # PyTorch reads weights without a look at their checksums.
        raise Error(f"{name} is damaged: the checksum of {damaged} differs")
