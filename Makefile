PYTHON ?= python3
BIN := .venv/bin
SEEDS ?= 1000
DEMO := .demo
# As pip does for a wheel. Where Python may not write bytecode, every start would compile the source again.
COMPILE := $(BIN)/python -m compileall -q minikube_py controllers nodeagent
STUBS := minikube_py/api/rpc
# The last generator whose stubs load without a complaint under every protobuf and grpcio that mkp admits.
PROTOC := $(BIN)/uv tool run --quiet --python '<3.13' --from grpcio-tools==1.62.3 python -m grpc_tools.protoc
NEWEST_PYTHON := 3.15
# Between them, these use every library that mkp depends on.
LIBRARY_TESTS := tests/api tests/client tests/store/test_contract.py tests/stored tests/apiserver/encoding \
	tests/apiserver/auth/test_credentials.py tests/apiserver/transports/test_rpc.py tests/controllers/test_cronjob.py \
	tests/cli/test_looking.py tests/cli/test_shell.py

.PHONY: demo demo-down test test-quick test-bounds differ simulate lint bench bench-wide scale soak kills partitions power-loss generate stubs types

demo: .venv/run
	$(BIN)/mkp up --dir $(DEMO)
	$(BIN)/mkp apply --dir $(DEMO) -f examples/deployment.yaml --wait
	$(BIN)/mkp get pods --dir $(DEMO) -o wide
	@echo "The cluster is still up: 'make demo-down' removes it."

demo-down: .venv/run
	$(BIN)/mkp down --dir $(DEMO) --purge

test: .venv/dev
	$(BIN)/pytest -n auto

# The suites that run in one process, without the cases that need etcd or real Kubernetes.
test-quick: .venv/dev
	$(BIN)/pytest -n auto --quick

test-bounds: .venv/dev .venv/newest-python
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[test]'
	.venv/lowest/bin/pytest -n auto $(LIBRARY_TESTS)
	$(BIN)/uv venv --quiet --clear --python .venv/newest-python/bin/python .venv/newest
	$(BIN)/uv pip install --quiet --python .venv/newest --only-binary :all: --requirements pyproject.toml --extra test
	$(BIN)/uv pip install --quiet --python .venv/newest --no-deps --editable .
	.venv/newest/bin/pytest -n auto $(LIBRARY_TESTS)

differ: .venv/dev
	$(BIN)/python -m tests.differ --requests $(or $(REQUESTS),20000) $(if $(SEED),--seed $(SEED))

simulate: .venv/dev
	$(BIN)/python -m tests.simulation --seeds $(SEEDS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(COMPILE)
	$(BIN)/python -m bench
	$(BIN)/python -m bench.fixture
	$(BIN)/python -m bench.explore
	$(BIN)/python -m bench.envtest
	$(BIN)/python -m bench.check
	$(BIN)/python -m bench.traffic

bench-wide: .venv/dev
	$(COMPILE)
	$(BIN)/python -m bench.wide --repeats $(or $(REPEATS),1) $(if $(SEED),--seed $(SEED))

scale: .venv/dev
	$(COMPILE)
	$(BIN)/python -m bench.scale
	$(BIN)/python -m bench.holding
	$(BIN)/python -m bench.stalls

soak: .venv/dev
	$(BIN)/python -m bench.soak --minutes $(or $(MINUTES),20)

kills: .venv/dev
	$(BIN)/python -m tests.checkers.kills --rounds $(or $(ROUNDS),100) --store $(or $(STORE),lmdb)

partitions: .venv/dev
	$(BIN)/python -m tests.checkers.partitions --rounds $(or $(ROUNDS),21)

power-loss: .venv/dev
	$(BIN)/python -m tests.checkers.power --losses $(or $(LOSSES),500)

generate: stubs types

stubs: .venv/dev
	$(PROTOC) -I$(STUBS)=proto --python_out=. --pyi_out=. --grpc_python_out=. proto/mkp.proto

types: .venv/dev
	$(BIN)/python -m scripts.generate_types
	$(BIN)/ruff check --quiet --fix minikube_py/api/types minikube_py/api/meta/v1.py
	$(BIN)/ruff format --quiet minikube_py/api/types minikube_py/api/meta/v1.py
	$(BIN)/python -m scripts.generate_initial_objects

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/newest-python: | $(BIN)/python
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge 'python=$(NEWEST_PYTHON).*=*_cp$(subst .,,$(NEWEST_PYTHON))'

.venv/run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(COMPILE)
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(COMPILE)
	touch $@ .venv/run
