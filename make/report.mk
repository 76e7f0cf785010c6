# The scripts and styles of the report's pages.

WEB_TOOLS := .tools/web/node_modules/.bin
.PHONY: lint-web picture
LINT += lint-web

.tools/web/package.json: tools/web/package.json | .venv/.setup-test-all
	@echo "setup: installing from npm into .tools, at the versions in $<: TypeScript, Biome"
	@mkdir -p $(@D) && cp $< $@
	@npm install --prefix $(@D) --silent --no-package-lock --no-audit --no-fund --ignore-scripts \
		|| { rm $@; exit 2; }

lint-web: .tools/web/package.json ## Check the types and the style of the pages' scripts
	$(WEB_TOOLS)/tsc -p tools/web
	$(WEB_TOOLS)/biome ci --colors off --config-path tools/web --error-on-warnings host/wiretick/report/web

picture: setup-all build ## Make the README's picture again, from a new run of the virtual bench
	rm -rf build/picture
	wiretick run --duration 10s --out build/picture/demo
	python -m tools.screenshot build/picture/demo/report.html docs/images/report.png
