pub mod dashboards;
pub mod pods;
pub mod regions;
pub mod scale;
pub mod upgrade;
pub mod values;
