"""Dynamic admission, which users configure: admission webhooks and ValidatingAdmissionPolicies."""
