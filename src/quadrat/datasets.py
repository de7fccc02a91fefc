"""Download the public data of the field cases, and return each file as a tidy table.

A file is fetched once, from a pinned commit, and its hash is checked at every use. The variable
``QUADRAT_DATA`` names the cache folder, which may be read-only if it already holds the files.
Without it, the cache is the user's own, such as ``~/.cache/quadrat``. Needs ``quadrat[data]``.
"""

import hashlib
import os
from importlib import import_module
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import NamedTuple
from urllib.parse import quote

import pandas as pd

from quadrat._checks import suggest

_HOST = "https://raw.githubusercontent.com"
_TIMEOUT = 30.0  # seconds of silence


class _File(NamedTuple):
    repository: str
    commit: str
    path: str
    sha256: str


_FILES = {
    "zooplankton": _File(
        "eric-pedersen/mixed-effect-gams",
        "6a2b27592cd7abcdc3e59aee33cb7808916ff4d6",
        "data/zooplankton_example.csv",
        "ae73e054370cd821a24f59bb24a5f254e9c1096e22d6ddba2e9ee83ec1e26083",
    ),
    "heather": _File(
        "robboyd/occAssess",
        "4b66e6aedb83504dda30010735ab323409fdaaf1",
        "data/callunaData.rdata",
        "7f7b5c60346fee6a6f7820af8a31cb37939bb31189507b5aedc155e20c7cefc7",
    ),
    "woodland": _File(
        "JPhillipson/Apdative-Sampling---Rcode",
        "1e45e15a350d74325d1a03096a05510ef35522be",
        "UK Woodland Example - GitHub/Validation_woodland_ENG.csv",
        "722e205c7d9d21ac4f4faef2fa5744558bd22335ddb5c9dbcdf7cafcdb33d69f",
    ),
}


class DownloadError(OSError):
    """A data file could not be fetched. The cache is as it was."""


def _optional(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"quadrat.datasets needs {module}, which comes with the extra quadrat[data]."
        ) from error


def _place(name: str) -> Path:
    if name not in _FILES:
        raise ValueError(f"{name!r} is not one of {list(_FILES)}.{suggest(name, _FILES)}")
    folder = os.environ.get("QUADRAT_DATA") or _optional("pooch").os_cache("quadrat")
    return Path(folder).expanduser() / PurePosixPath(_FILES[name].path).name


def is_cached(name: str) -> bool:
    """Say whether the cache holds a data set's file, with the right hash. Writes nothing.

    Parameters
    ----------
    name
        ``"zooplankton"``, ``"heather"`` or ``"woodland"``.

    Examples
    --------
    >>> from quadrat import datasets
    >>> datasets.is_cached("heather")  # doctest: +SKIP
    False
    """
    place = _place(name)
    try:
        with place.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == _FILES[name].sha256
    except OSError:
        return False


def _fetch(name: str) -> Path:
    place, file = _place(name), _FILES[name]
    if is_cached(name):
        return place
    pooch, requests = _optional("pooch"), _optional("requests")
    url = f"{_HOST}/{file.repository}/{file.commit}/{quote(file.path)}"
    download = pooch.HTTPDownloader(timeout=_TIMEOUT)
    try:
        pooch.retrieve(url, file.sha256, place.name, place.parent, downloader=download)
    except requests.HTTPError as error:
        why = f"the server answered {error.response.status_code} {error.response.reason}"
    except requests.exceptions.ChunkedEncodingError:
        why = "the download was cut off"
    except requests.RequestException:
        why = "the server could not be reached, or stopped answering"
    except OSError as error:
        why = f"the cache folder cannot be written to ({error.strerror or 'Permission denied'})"
    except ValueError:
        why = "what arrived has the wrong hash, so it is incomplete or not the published file"
    else:
        return place
    damaged = " The copy already in the cache has the wrong hash." if place.is_file() else ""
    raise DownloadError(
        f"Could not fetch the {name} data: {why}. Nothing was saved.{damaged} Try again, or save "
        f"{url} as {place}. QUADRAT_DATA names the cache folder."
    )


def zooplankton() -> pd.DataFrame:
    """Densities of eight zooplankton taxa in four lakes at Madison, Wisconsin, 1976 to 1994.

    Collected by Richard C. Lathrop for the Wisconsin Department of Natural Resources (Lathrop
    2000, doi:10.6073/pasta/ec3d0186753985147d4f283252388e05). Prepared by Pedersen, Miller,
    Simpson and Ross (2019, doi:10.7717/peerj.6876), whose repository has the MIT licence.

    Returns
    -------
    DataFrame
        One row for each taxon in each net tow: ``lake``, ``taxon``, ``year``, ``day`` of the year,
        and ``density`` in animals a square metre. The file's "Menona" is corrected to "Monona".

    Examples
    --------
    >>> from quadrat import datasets
    >>> datasets.zooplankton().shape  # doctest: +SKIP
    (5848, 5)
    """
    table = pd.read_csv(_fetch("zooplankton")).replace({"lake": {"Menona": "Monona"}})
    return table[["lake", "taxon", "year", "day", "density"]].astype({"density": float})


def heather() -> pd.DataFrame:
    """Heather, *Calluna vulgaris*, in every 1 km square of Britain, in two periods.

    The squares that volunteer botanists recorded, with a reconstruction of true occupancy, as
    assembled by Boyd, Stewart and Pescott (2024, doi:10.1002/ecy.4214). A sampled square shows its
    true value, and there are no coordinates.

    The file is ``callunaData`` from Rob Boyd's R package
    `occAssess <https://github.com/robboyd/occAssess>`_, which has the MIT licence and is copyright
    2021 the UK Centre for Ecology & Hydrology (UKCEH).

    Returns
    -------
    DataFrame
        One row for each ``square`` and ``period`` ("1987-1999" or "2010-2019"): whether it was
        ``occupied`` and whether ``sampled``; its ``elevation`` in metres; the ``roads`` (their
        length) and ``postcodes`` in its neighbourhood; and the shares of it that are
        ``open_access`` and ``protected`` land.

    Examples
    --------
    >>> from quadrat import datasets
    >>> squares = datasets.heather()  # doctest: +SKIP
    >>> squares.groupby("period").occupied.mean().round(3).tolist()  # doctest: +SKIP
    [0.317, 0.27]
    """
    wide = _optional("rdata").read_rda(_fetch("heather"))["callunaData"].reset_index(drop=True)
    covariates = {
        "elevation": "UKelv",
        "roads": "road_length_299_neighbours",
        "postcodes": "postcode_density_299_neighbours",
        "open_access": "openAccessGB",
        "protected": "allPACoverage",
    }
    periods = {"1987-1999": "1987.1999", "2010-2019": "2010.2019"}
    tables = [
        pd.DataFrame(
            {
                "square": wide.index + 1,
                "period": period,
                "occupied": wide[f"heather_true_dist_{ending}"].astype(bool),
                "sampled": wide[f"sampled_units_{ending}"].astype(bool),
            }
            | {ours: wide[theirs].astype(float) for ours, theirs in covariates.items()}
        )
        for period, ending in periods.items()
    ]
    return pd.concat(tables, ignore_index=True)


def woodland() -> pd.DataFrame:
    """Mapped and surveyed woodland in 274 English squares of 1 km.

    Surveyed by the field teams of the 2007 Countryside Survey, and matched to the UK land cover
    map by Phillipson, Blair and Henrys (2022). Their archive states no licence, so do not pass
    the rows on.

    Returns
    -------
    DataFrame
        Indexed by ``site``, the file's row number from one: the ``propensity`` score, which is
        high near the surveyors' homes; and the share of woodland as ``mapped`` and as surveyed
        (``reference``).

    Examples
    --------
    >>> from quadrat import datasets
    >>> datasets.woodland().shape  # doctest: +SKIP
    (274, 3)
    """
    names = {"ProxScore": "propensity", "Pred": "mapped", "Ref": "reference"}
    table = pd.read_csv(_fetch("woodland"), index_col=0).rename_axis("site")
    return table[list(names)].rename(columns=names)
