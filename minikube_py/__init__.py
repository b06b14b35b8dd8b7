"""mkp: a Kubernetes control plane that you pip install."""

import os

__version__ = "0.1.0"
KUBERNETES_VERSION = "1.34.3"

# In a clone, two subpackages lie beside this folder. Python run there imports the clone, even after `pip install .`.
if not os.path.isdir(os.path.join(__path__[0], "controllers")):
    __path__.append(os.path.dirname(__path__[0]))
