# The files beside this one have every cause that trainwatch names, and a source's rules.yaml adds its platform's
# own words for them. scripts/troubleshooting.py makes docs/troubleshooting.md from both.
#
# A cause has one or more rules. The code branches on these attributes of a rule, and never on its name.
#
# Its wording
#   summary, advice, severity   {site}, {at}, {when} and the pattern's named groups are filled in. {Site} gets a capital
#   detail     what {detail} lists: "missing sites" or "resources". These change, so the newest line is the evidence
#   name, seen for a rule that a detector raises: the name that it asks for, and in words how the problem is noticed
#
# What it matches. Of the rules that fit a line, the first of the best standing counts.
#   pattern, unless   regular expressions, one to a line, looked for in any letter case. <name> is one of `phrases`
#   without           words that are taken out of a line before `pattern` and `cleared_by` see it
#   only              the kind of log that it counts in: server or site
#   any_exception     it also fits the last line of any traceback, and counts only if the exception ended the program
#   in_state          it is also tried on the state that NVFlare records for a failed job
#   at_any_level      it counts on `benign` lines too, as NVFlare logs it only at DEBUG
#   topic             looser patterns, which are tried only on the evidence of a `vague` finding
#   vague             it does not say why the run failed, so a rule whose `topic` fits takes its place
#   raised            patterns that are tried only on an exception that is known to be fatal and that no `pattern` names,
#                     with its whole traceback and chain. The first rule that fits takes the place of the general one.
#                     Its wording may also have {exception}, {where}, and {libraries}: those of the deepest frames.
#                     A last line, "Raised inside a library: NAME.", is added if the deepest frame is not the user's,
#                     after "Raised on importing NAME." if that is so. An error with no traceback that no rule knows
#                     is tried too, and takes only the advice
#
# Its examples, which the tests run. Every pattern must fit one. They are composed, and model-labelled.
#   matches, never    lines that must give this rule, and lines that must not. For `raised`, \n stands for a line break
#
# When it counts
#   cleared_by        patterns that show a recovery. The default is <progress>
#   lasts             it is not undone by the site's next result, or by a run that ends well
#   patience          seconds for which this is normal in a live run
#   only_if_failed    it is normal in any run that has not failed
#   expected_after    a line that comes just after one of these, in its log, does not count unless the run has failed
#   until_joined      it counts only until a site has joined or a job has begun
#   restart_explains  it does not count in a job that was lost with its server
#
# How it is weighed against other findings
#   standing   root (the default); consequence, which an earlier exception explains; hint, which anything else explains
#              better; ending, which only says that the job failed; aside, which neither explains nor is explained
#   harms      run (the default): it can stop the run. With the others, the run goes on.
#              model: it explains nothing and nothing explains it. pace: it bears only on findings at the same site

phrases:
  start: '(?:^|[-\]:] |\dZ |\t|<std(?:err|out)>:|pid=\d+(?:, ip=[\d.]+)?\) |\] \|\| )(?:\[(?:rank|default)?\d+\]: ?)?'
  site: '(?P<site>[\w-]+)'
  code: '(?:exit(?:ed)?[ _]?(?:with )?(?:error |exit |status |non-zero )*(?:code|status)(?: of)?|(?:return|execution) ?code|\brc)["'':= (]+'
  loss: '(?:loss(?:es)?|\bcost|\brmse|\bperplexity)(?:[_/]\w+)?["'']?(?: is| was| became|\s*[:=])?\s*(?:tensor\(|\[|\()?["'']?'
  gpu: '(?:CUDA|HIP|XPU|MPS backend|GPU)'
  # In a traceback, the start of a line that is neither a frame nor code.
  said: '(?m:^)(?:\S.*)?'
  optional: '\bwarn(?:ing)?\b|\bINFO\b.*\b(?:could not|unable to|not available|disabl|skip|optional (?:module|package))|Error caught was|due to:'
  # What shows that a process has got past its trouble.
  progress: |
    <loss>-?\d
    \b(?:acc|accuracy|auc|dice)["']?\s*[:= ]\s*\d
    \b(?:epoch|step|iter(?:ation)?) ?[:=\[]? ?\d+ ?(?:/ ?\d|done|complete|finished)
    got task assignment|Round \d+ (?:started|finished)|Successfully registered client
    (?:completed|finished|ran) successfully|training (?:is )?(?:complete|finished|done)\W*$
    <code>0\b|\b100%\||Starting training|Using batch.size|batch size finder
    \b(?:recovered|reconnected|succeeded)\b(?:$|[^=:])

# No rule of the catalogue counts on these lines, unless they end a traceback.
benign: |
  (?-i:\w+Warning): | - DEBUG - |^DEBUG\b
  (?:^|[-\]:] )\s+(?:File "|raise |except |if |assert |return |print\(|logg(?:er|ing)\.|# )
  \b(?:will|we'll) (?:be )?(?:try again|retr(?:y|ied))|\bretrying\b|\b(?:retry|attempt) 1 ?(?:/|of) ?[2-9]|\bfall(?:ing|s)? ?back\b
  \b(?:safe(?:ly)?|can be) (?:to |be )?ignored?|\bignoring\b|\(ignored\)|not a failure|non-?fatal|(?:continuing|proceeding) (?:without|with|anyway)
  [,;] (?:using|trying|(?:training|running) on)\b|\b(?:not|n't) exceed
  \bif you (?:see|get|run into|encounter|hit)\b|\bto (?:avoid|prevent) (?:an? )?(?:\w+ )?(?:OOM|out.of.memory|NaN)

# Lines that no rule may match.
harmless: |
  best_validation_mean_loss=inf loss_scale=inf
  anomaly detection will raise if loss is nan
  No module named 'apex', using torch.optim
  the usage does not exceed the quota
  Epoch 1: val_loss improved from inf to 0.41, saving model
  {'loss': 1.9, 'grad_norm': nan}
  Gradient overflow. Skipping step, loss scaler 0 reducing loss scale to 32768.0
  best_loss=inf patience=3 terminate_on_nan=True
  dice of class 3: nan, as it is not in this site's data
  loss information is written to /data/nanopore/loss_info.csv
  step 137 took 137 ms
  Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.5GiB. The caller indicates that this is not a failure
  WARNING: ran out of memory, retrying batch
  "OOMKilled": false,
  Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file
  UserWarning: CUDA initialization: Found no NVIDIA driver on your system.
  WARNING - optional speed-ups are off: No module named 'apex'
  ERROR: pip's dependency resolver does not currently take into account all the packages that are installed.
  NCCL WARN Failed to open libibverbs.so[.1]
  Tolerations: node.kubernetes.io/not-ready:NoExecute op=Exists for 300s
  preemptionPolicy: PreemptLowerPriority
  failed to send task result to server: timeout - will try again
      raise RuntimeError("CUDA out of memory")
  RuntimeError: request to abort the job for reason 'train' is aborted, abort_signal_triggered
  Download of the model timed out after 60 s (retry 1/3)
  child worker process finished with RC 0
