"use strict";
// Which part of the graph is in view, and how the pointer moves it.

const viewport = byId("viewport");
/** Below the first, too much would be drawn. Below the second, text cannot be read. */
const [SMALLEST_ZOOM, SMALLEST_ZOOM_WITH_LABELS, LARGEST_ZOOM] = [0.08, 0.3, 2.5];

/** `x` and `y` are the point of the graph at the viewport's top left. */
const camera = { x: 0, y: 0, zoom: 1, scene: null, drawn: null };

/** What is in view, widened on each side by `margin` times its size. */
function areaInView(margin = 0) {
  const [width, height] = [viewport.clientWidth / camera.zoom, viewport.clientHeight / camera.zoom];
  const [left, top] = [camera.x - margin * width, camera.y - margin * height];
  const [right, bottom] = [left + (1 + 2 * margin) * width, top + (1 + 2 * margin) * height];
  return { left, top, right, bottom, width, height };
}

/** Draws anew if `isStale`, or if the view has left what was drawn. */
function showView(isStale = false) {
  const { width, height } = areaInView();
  camera.x = clamp(camera.x, -0.9 * width, root.width - 0.1 * width);
  camera.y = clamp(camera.y, -0.9 * height, root.height - 0.1 * height);
  const [area, drawn] = [areaInView(), camera.drawn];
  const hasLabels = camera.zoom >= SMALLEST_ZOOM_WITH_LABELS;
  const isCovered =
    drawn?.hasLabels === hasLabels &&
    drawn.left <= area.left &&
    drawn.right >= area.right &&
    drawn.top <= area.top &&
    drawn.bottom >= area.bottom;
  if (isStale || !isCovered) {
    camera.drawn = { ...areaInView(0.5), hasLabels };
    drawScene(camera.scene, camera.drawn, hasLabels);
  }
  byId("drawing").setAttribute(
    "transform",
    `scale(${camera.zoom}) translate(${-camera.x} ${-camera.y})`,
  );
  drawStripWindow(camera.scene, area);
}

function panBy(dx, dy) {
  camera.x += dx / camera.zoom;
  camera.y += dy / camera.zoom;
  showView();
}

/** The viewport's point `x`, `y` stays where it is. */
function zoomBy(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const zoom = clamp(camera.zoom * factor, SMALLEST_ZOOM, LARGEST_ZOOM);
  camera.x += x / camera.zoom - x / zoom;
  camera.y += y / camera.zoom - y / zoom;
  camera.zoom = zoom;
  showView();
}

/** Shows the whole graph if that is possible at `smallest`, and else its top. */
function fitView(smallest = SMALLEST_ZOOM) {
  const across = viewport.clientWidth / (root.width + 40);
  const down = viewport.clientHeight / root.height;
  camera.zoom = clamp(
    Math.min(across, down) >= smallest ? Math.min(across, down) : across,
    smallest,
    1,
  );
  const { width, height } = areaInView();
  const first = camera.scene.items[0];
  camera.x =
    root.width > width && first ? first.x + (first.width - width) / 2 : (root.width - width) / 2;
  camera.y = Math.min(0, (root.height - height) / 2);
  showView(true);
}

/** Moves the camera only if the item, or the heading of a large one, is out of view. */
function bringIntoView(item) {
  const area = areaInView(-0.04);
  const [width, height] = item.isOpen ? [Math.min(item.width, 300), 60] : [item.width, item.height];
  if (item.x < area.left || item.x + width > area.right) {
    camera.x =
      root.width < area.width ? (root.width - area.width) / 2 : item.x + (width - area.width) / 2;
  }
  if (item.y < area.top || item.y + height > area.bottom)
    camera.y = item.y + (height - area.height) / 2;
}

/** Calls `onClick(item)` for a press that is no drag. */
function followPointer(onClick) {
  let press = null;
  viewport.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    press = { item: /** @type {any} */ (event.target).closest(".item")?.item, x: event.x, y: event.y, distance: 0 };
    viewport.setPointerCapture(event.pointerId);
  });
  viewport.addEventListener("pointermove", ({ x, y, isPrimary }) => {
    if (!press || !isPrimary) return;
    panBy(press.x - x, press.y - y);
    press = { ...press, x, y, distance: press.distance + Math.hypot(press.x - x, press.y - y) };
  });
  viewport.addEventListener("pointerup", () => {
    if (press?.distance < 5) onClick(press.item);
    press = null;
  });
  viewport.addEventListener("pointercancel", () => (press = null));
  const onWheel = (event) => {
    event.preventDefault();
    const { left, top } = viewport.getBoundingClientRect();
    const { deltaX, deltaY } = event;
    if (event.ctrlKey || event.metaKey) {
      zoomBy(Math.exp(-clamp(deltaY, -30, 30) / 120), event.x - left, event.y - top);
    } else {
      panBy(...(event.shiftKey && !deltaX ? [deltaY, 0] : [deltaX, deltaY]));
    }
  };
  viewport.addEventListener("wheel", onWheel, { passive: false });
}
