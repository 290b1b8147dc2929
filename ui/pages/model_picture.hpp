// A model's layers as boxes, a frame for each module, with arrows for what feeds what.
#pragma once

#include <QWidget>

#include "core/diagnostics/layer_map.hpp"
#include "ui/charts/label.hpp"

namespace mantissa::ui {

struct LayerPaint {
  QColor colour;  ///< Invalid where there is no value.
  QString value;
  bool is_at_fault = false;
};

class ModelPicture final : public QWidget {
  Q_OBJECT

 public:
  ModelPicture();

  /// One paint for each layer.
  void show_layers(std::vector<MappedLayer> layers, std::vector<LayerPaint> paints, int selected);
  QRectF rect_of(int layer) const { return boxes_.at(layer).rect; }

  bool hasHeightForWidth() const override { return true; }
  int heightForWidth(int width) const override;

 Q_SIGNALS:
  void chosen(int layer);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  struct Box {
    QRectF rect;
    QString name;
  };
  struct Frame {
    QRectF rect;
    QString name;
  };

  std::pair<std::vector<Box>, std::vector<Frame>> arranged(int width) const;
  int layer_at(QPointF position) const;
  int nearest_in_other_row(int direction) const;
  void paint_arrows(QPainter& painter, std::size_t layer) const;
  void paint_box(QPainter& painter, std::size_t layer) const;

  std::vector<MappedLayer> layers_;
  std::vector<LayerPaint> paints_;
  int selected_ = -1;
  std::vector<Box> boxes_;
  std::vector<Frame> frames_;
};

/// All the layers in one strip, for finding one in a model that is taller than the window.
class LayerStrip final : public QWidget {
  Q_OBJECT

 public:
  LayerStrip();
  void show_layers(std::vector<LayerPaint> paints, int selected);

 Q_SIGNALS:
  void chosen(int layer);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;

 private:
  std::vector<LayerPaint> paints_;
  int selected_ = -1;
};

/// `layer1.0.conv1 (conv): output 64×8×8, 4096 weights, FP16, 80 KiB`
QString description_of(const MappedLayer& layer);

}  // namespace mantissa::ui
