mod arbitrary;
mod hostile;
mod inputs;
mod languages;
mod releases;
mod tracing;
mod zoo;
