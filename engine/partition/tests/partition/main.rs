mod cases;
mod cluster;
mod properties;
mod scenarios;
mod shapes;
