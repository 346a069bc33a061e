"""The web role: hands a client of the service its settings."""

from collections.abc import Callable

import uvloop

from basiltamer.deployment import Deployment
from basiltamer.study import Study
from basiltamer_client.web.assets import picture_url
from basiltamer_client.web.metrics import TASK_FAILURES
from basiltamer_client.web.server import serve
from basiltamer_client.web.settings import Presentation, StudySettings, WebSettings


def run(deployment: Deployment, ready: Callable[[], None]) -> None:
    plan = deployment.web
    settings = WebSettings(
        studies=[_study_settings(study) for study in deployment.studies],
        links=plan.links,
        host=deployment.host,
        port=plan.port,
        tls=deployment.tls.context() if deployment.tls else None,
        most_runs=plan.most_runs,
        api_address=plan.api_address,
        api_trust=plan.api_trust,
        token=plan.token,
    )
    for study in deployment.studies:
        TASK_FAILURES.labels(study.name)  # From zero, so that an alert sees the first.
    uvloop.run(serve(settings, ready))


def _study_settings(study: Study) -> StudySettings:
    presentations = {
        name: Presentation(one.name, picture_url(one.picture), one.instructions, one.words)
        for name, one in study.file.circumstances.items()
    }
    file = study.file
    return StudySettings(study.description, file.page, presentations, file.flow, file.recruiting)
