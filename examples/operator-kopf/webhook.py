"""The operator's admission webhook. The chart gives it a certificate and a Service."""

import kopf


@kopf.on.startup()
def listen(settings, **_):
    settings.admission.server = kopf.WebhookServer(
        port=9443, certfile="/etc/webhook/tls.crt", pkeyfile="/etc/webhook/tls.key"
    )


@kopf.on.validate("examples.mkp.local", "v1", "websites")
def pinned(spec, **_):
    if spec["image"].endswith(":latest"):
        raise kopf.AdmissionError("name a version of the image, not latest")
