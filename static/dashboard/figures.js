// Draws the Plotly figure held as JSON in each [data-figure]. Loading this module draws the page's.

let plotly;

function loadPlotly() {
  plotly ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = "/static/plotly.min.js";
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      plotly = undefined;
      reject(new Error("The plotting library could not be loaded."));
    };
    document.head.append(script);
  });
  return plotly;
}

const drawn = new Map();

/** Draw every figure under `root` that is new or whose data has changed. */
export async function drawFigures(root = document) {
  const elements = root.querySelectorAll("[data-figure]");
  if (!elements.length) return;
  const Plotly = await loadPlotly();
  for (const element of drawn.keys()) {
    // A responsive figure listens to the window, which would keep a removed one alive.
    if (!element.isConnected) {
      Plotly.purge(element);
      drawn.delete(element);
    }
  }
  for (const element of elements) {
    const figure = element.dataset.figure;
    if (!element.isConnected || drawn.get(element) === figure) continue;
    drawn.set(element, figure);
    await Plotly.react(element, JSON.parse(figure));
  }
}

drawFigures();
