#include "ui/controls/flow_layout.hpp"

#include "ui/controls/appearance.hpp"

namespace mantissa::ui {

FlowLayout::FlowLayout(QWidget* parent, double tile_ems) : QLayout(parent), tile_ems_(tile_ems) {
  setContentsMargins({});
}

QSize FlowLayout::minimumSize() const {
  QSize size(0, 0);
  for (const QLayoutItem* item : items_) size = size.expandedTo(item->minimumSize());
  return size;
}

void FlowLayout::setGeometry(const QRect& rect) {
  QLayout::setGeometry(rect);
  flow(rect, true);
}

int FlowLayout::flow(QRect room, bool moves_items) const {
  const int columns = tile_ems_ > 0 ? std::max(1, room.width() / em(tile_ems_)) : 0;
  std::vector<std::pair<QLayoutItem*, QRect>> row;
  QPoint next = room.topLeft();
  int height = 0;
  const auto end_row = [&] {
    for (auto& [item, rect] : row) {
      if (moves_items) item->setGeometry({rect.topLeft(), QSize(rect.width(), height)});
    }
    row.clear();
  };
  for (QLayoutItem* item : items_) {
    if (item->isEmpty()) continue;
    const int width = columns > 0 ? (room.width() + usual_gap) / columns - usual_gap
                                  : std::min(item->sizeHint().width(), room.width());
    if (!row.empty() && next.x() + width > room.left() + room.width()) {
      end_row();
      next = {room.left(), next.y() + std::exchange(height, 0) + usual_gap};
    }
    height = std::max(height, item->hasHeightForWidth() ? item->heightForWidth(width)
                                                        : item->sizeHint().height());
    row.emplace_back(item, QRect(next, QSize(width, 0)));
    next.rx() += width + usual_gap;
  }
  end_row();
  return next.y() + height - room.top();
}

}  // namespace mantissa::ui
