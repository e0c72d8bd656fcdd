"""The one place that lists the sources: their public names, extras, flags and identifiers."""

from collections.abc import Callable
from typing import NamedTuple

from trainwatch_widgets.sources.azureml import AzureML
from trainwatch_widgets.sources.base import Source
from trainwatch_widgets.sources.batch import AzureBatch
from trainwatch_widgets.sources.flare import Flare
from trainwatch_widgets.sources.folder import Folder
from trainwatch_widgets.sources.kubernetes import Kubernetes
from trainwatch_widgets.sources.modelarts import ModelArts
from trainwatch_widgets.sources.modelarts import source as modelarts
from trainwatch_widgets.sources.vertex import Vertex
from trainwatch_widgets.sources.vertex import source as vertex

__all__ = ["AzureBatch", "AzureML", "Flare", "Folder", "Kubernetes", "ModelArts", "Vertex"]


class Flag(NamedTuple):
    """`--name VALUE`, and the source that it stands for."""

    name: str
    metavar: str
    help: str
    source: Callable[[str], Source]


class Extra(NamedTuple):
    name: str
    packages: tuple[str, ...]


# By the name of the source's class.
EXTRAS = {
    "AzureBatch": Extra("batch", ("azure-identity",)),
    "AzureML": Extra("azure", ("azure-ai-ml", "azure-identity")),
    "Flare": Extra("nvflare", ("nvflare",)),
    "Kubernetes": Extra("kubernetes", ("kubernetes",)),
    "ModelArts": Extra("modelarts", ("huaweicloudsdkcore",)),
    "Vertex": Extra("vertex", ("google-auth",)),
}
FLAGS = [
    Flag("azure-batch", "ENDPOINT", "the Azure Batch account at this address", AzureBatch),
    Flag("vertex", "PROJECT/LOCATION[/LABEL]", "Vertex AI, and a label that jobs share", vertex.from_flag),
    Flag("modelarts", "REGION/PROJECT_ID", "a project on Huawei ModelArts", modelarts.from_flag),
]
# Where a platform's messages name an account. `trainwatch doctor` hides all of a match but its group "kept".
IDENTIFIERS = [
    r"\b[\w-]+(?=\.(?:blob\.core|dfs\.core|onmicrosoft)\.)",
    r"(?P<kept>[/\\](?:resourcegroups|workspaces|projects|namespaces|clusters)[/\\])[\w.-]*\w",
    r"(?P<kept>\bthe namespace '?)[\w-]+",
]
