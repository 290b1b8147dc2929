// Controls in a row that wraps, so that a narrow window cuts none of them off.
#pragma once

#include <QLayout>

namespace mantissa::ui {

class FlowLayout final : public QLayout {
 public:
  /// With `tile_ems`, its items are in columns of equal width, each at least so wide.
  explicit FlowLayout(QWidget* parent = nullptr, double tile_ems = 0);
  ~FlowLayout() override { qDeleteAll(items_); }
  FlowLayout(const FlowLayout&) = delete;
  FlowLayout& operator=(const FlowLayout&) = delete;

  void addItem(QLayoutItem* item) override { items_.push_back(item); }
  int count() const override { return static_cast<int>(items_.size()); }
  QLayoutItem* itemAt(int index) const override { return items_.value(index); }
  QLayoutItem* takeAt(int index) override {
    return index >= 0 && index < count() ? items_.takeAt(index) : nullptr;
  }

  Qt::Orientations expandingDirections() const override { return {}; }
  bool hasHeightForWidth() const override { return true; }
  int heightForWidth(int width) const override { return flow({0, 0, width, 0}, false); }
  QSize minimumSize() const override;
  QSize sizeHint() const override { return minimumSize(); }
  void setGeometry(const QRect& rect) override;

 private:
  /// Returns the height that it takes.
  int flow(QRect room, bool moves_items) const;

  QList<QLayoutItem*> items_;
  double tile_ems_;
};

}  // namespace mantissa::ui
