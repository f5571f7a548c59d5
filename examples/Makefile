# From nothing to build/paper.pdf. Finished runs are reused, so a second `make` trains only what has changed.
BENCH ?= bench
OURS = --plugin consensus.py --results build/results
RUN = $(BENCH) run $(OURS) --conditions stuck-0.25,stuck-0.5,stuck-0.75 --engine traced
LATEX = cd build && { pdflatex -interaction=batchmode -halt-on-error ../paper.tex >/dev/null || { tail -n 20 paper.log; false; }; }

.PHONY: paper runs clean

paper: runs
	$(BENCH) report $(OURS) --spec paper.toml --out build
	$(LATEX) && bibtex -terse paper
	$(LATEX)
	$(LATEX)
	@echo "Wrote $(CURDIR)/build/paper.pdf"

runs:
	$(RUN) --datasets wdbc,digits --methods logreg,tmc,consensus --sweep consensus.sharpness=0,4,8
	$(RUN) --datasets wdbc --methods consensus --sweep sharpness=0,4,8 --set lr=0.03

clean:
	rm -rf build
