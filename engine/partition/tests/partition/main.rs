mod cases;
mod cluster;
mod demand;
mod properties;
mod scenarios;
mod shapes;
