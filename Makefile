SHELL := /bin/bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.NOTPARALLEL:

# The dev profile builds in half the time and checks more at run time, so tests use it.
export PROFILE ?= $(if $(filter lint unit drift e2e test soak,$(MAKECMDGOALS)),dev,release)
PROGRAMS := $(or $(CARGO_TARGET_DIR),target)/$(PROFILE:dev=debug)
CHART := charts/spark-standalone-operator
CLUSTER := e2e/cluster
export PATH := $(shell $(CLUSTER) path):$(PATH)

CARGO_TEST := cargo test --profile $(PROFILE) --workspace
SUITES ?= cluster
# These need the local cluster, or tools that take long to install.
LONG_SUITES := clients airflow versions jobs lifecycle diagnoses placement platforms data gitops growth cli install \
	upgrade web faults chaos
# The tests of those suites that `make test` runs too: each way in, and what users meet first.
SAMPLED_SUITES := clients jobs lifecycle diagnoses placement platforms gitops cli
SAMPLE := every_route a_token_may runs_a_job_on_spark_4 every_flag_on_spark_3 life_cycle:: refusals:: values:: \
	a_local_script a_restored_job failed_init_container names_every_invalid anti_affinity_on on_demand_volumes \
	a_main_method_that_throws

# Naming an operator image aims the end-to-end tests at the cluster in KUBECONFIG.
ifdef E2E_OPERATOR_IMAGE
IN_CLUSTER := env -u E2E_CLUSTER PATH="$(abspath $(PROGRAMS)):$$PATH"
else
IN_CLUSTER := $(CLUSTER) exec env E2E_CLUSTER="$(abspath $(CLUSTER))"
WITH_CLUSTER := scripts/with-cluster
CHECK_MACHINE := check-machine
endif

.PHONY: help tools check-machine build up down demo generate drift lint unit e2e sample test soak bench image dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' Makefile

tools: ## Install kubectl, helm, crane, a JDK and the linters into the cache
	@$(CLUSTER) tools

check-machine:
	@$(CLUSTER) check

# --examples makes cargo choose the same features as for tests, so the two share one build.
build: ## Build the programs
	cargo build --profile $(PROFILE) --workspace --bins --examples
	scripts/build-launcher $(PROGRAMS)

up: check-machine ## Start the local cluster and deploy the current code
	@$(CLUSTER) up $(NODES) & built=0; $(MAKE) --no-print-directory build || built=$$?; wait $$!; exit $$built
	tag=$$($(CLUSTER) operator-image $(PROGRAMS)/spark-standalone); \
	$(CLUSTER) exec helm upgrade --install spark-standalone-operator $(CHART) --namespace spark-system \
		--create-namespace --wait --reset-values --values e2e/local/values.yaml --set image.tag=$$tag

down: ## Remove the local cluster
	@$(CLUSTER) down

demo: up ## Run Spark's pi.py on the local cluster
	@$(CLUSTER) exec scripts/demo

generate: tools build ## Regenerate the CRDs and deploy/install.yaml
	scripts/generate $(PROGRAMS)/crdgen

drift: tools build ## Fail if generate would change anything
	scripts/generate $(PROGRAMS)/crdgen --check

lint: tools ## Check the Rust, shell, Python and the chart
	cargo fmt --all --check
	scripts/lint
	helm lint --strict $(CHART) --values e2e/local/values.yaml
	cargo clippy --profile $(PROFILE) --workspace --all-targets -- -D warnings

unit: tools ## Run the tests that need no cluster
	$(CARGO_TEST)

e2e: tools build ## Run the end-to-end tests on a running cluster
	$(IN_CLUSTER) $(CARGO_TEST) $(SUITES:%=--test %) --no-fail-fast -- --ignored --test-threads=1 $(ARGS)

sample:
	$(MAKE) --no-print-directory e2e SUITES="$(SAMPLED_SUITES)" ARGS="$(SAMPLE)"

test: $(CHECK_MACHINE) lint unit drift ## Run lint, unit, drift and e2e, starting the cluster if need be
	$(WITH_CLUSTER) $(MAKE) --no-print-directory e2e $(if $(WITH_CLUSTER),sample)

soak: $(CHECK_MACHINE) tools ## Run the long simulation, the fuzzers and the long end-to-end suites
	SIMULATION_SEEDS=100000 cargo test --release -p spark-standalone-controller --test simulation
	operator/controller/tests/run-mutation-tests
	scripts/fuzz
	e2e/client-tools install
	e2e/data-tools install
	e2e/tests/upgrade/build-release
	e2e/tests/web/tools
	$(WITH_CLUSTER) $(MAKE) --no-print-directory e2e SUITES="$(LONG_SUITES)" ARGS=--nocapture

bench: check-machine tools build ## Run the benchmarks, in place of any running cluster: make bench ARGS=startup
	$(if $(BASELINE),e2e/bench/run-baseline $(BASELINE) $(ARGS))
	$(PROGRAMS)/bench $(ARGS)

dist: tools build ## Pack the programs, the image and the chart into a release archive
	scripts/dist $(PROGRAMS)

image: ## Build the operator image and push it: make image IMAGE=registry/name:tag
	@[[ $${IMAGE:-} ]] || { echo "name the image: make image IMAGE=registry/name:tag" >&2; exit 2; }
	@$(MAKE) --no-print-directory build
	$(CLUSTER) push $(PROGRAMS)/spark-standalone "$$IMAGE"
