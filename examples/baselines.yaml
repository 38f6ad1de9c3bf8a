# Trained against zero-shot detectors on GPT-4, Claude 3 and Gemini text, within and across two domains.
# Put these in a folder `modern`, beside this file. DOMAIN is xsum and writing.
#   DOMAIN_gpt-4.raw_data.json, from exp_gpt3to4/data of github.com/baoguangsheng/fast-detect-gpt
#   DOMAIN_claude-3-opus-20240229.raw_data.json and DOMAIN_gemini-1.5-pro.raw_data.json,
#   from exp_main/data of github.com/baoguangsheng/glimpse
name: baselines
domains:
  # Each generator has only 150 pairs, so half are kept for testing.
  news: {texts: {path: modern, domain: xsum}, split: [1, 0, 1]}
  stories: {texts: {path: modern, domain: writing}, split: [1, 0, 1]}
generators:
  gpt-4: {imported: gpt-4}
  claude-3-opus: {imported: claude-3-opus-20240229}
  gemini-1.5-pro: {imported: gemini-1.5-pro}
detector: {model: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 1.0e-4, batch_size: 8, epochs: 4}
mixes:
  all: {epochs: 4}
baselines:
  log-likelihood: {method: log-likelihood, model: openai-community/gpt2}
  rank: {method: rank, model: openai-community/gpt2}
  log-rank: {method: log-rank, model: openai-community/gpt2}
  entropy: {method: entropy, model: openai-community/gpt2}
  lrr: {method: lrr, model: openai-community/gpt2}
  fast-detectgpt: {method: fast-detectgpt, model: openai-community/gpt2, second_model: distilbert/distilgpt2}
  binoculars: {method: binoculars, model: openai-community/gpt2, second_model: distilbert/distilgpt2}
transfer: true
