"""The StatefulSet controller: it keeps numbered pods, with their claims."""
