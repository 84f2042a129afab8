// Blocks rendering, so that the first paint already has the saved theme.
document.documentElement.dataset.theme = localStorage.getItem("switchboard.theme") ?? "auto";
