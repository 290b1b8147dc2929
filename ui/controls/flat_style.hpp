// Qt's Fusion style, with flat controls and quiet borders. It takes its colours from the palette.
#pragma once

#include <QProxyStyle>

namespace mantissa::ui {

/// A button with this property is filled with the accent colour.
inline constexpr const char* primary_property = "primary";
/// A button with this one has its text in that colour.
inline constexpr const char* link_property = "link";

void paint_rounded(QPainter& painter, QRectF rect, const QColor& fill, const QColor& border,
                   double radius = 6);

class FlatStyle final : public QProxyStyle {
 public:
  FlatStyle() : QProxyStyle("Fusion") {}

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override;
  void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                   const QWidget* widget) const override;
  void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                          QPainter* painter, const QWidget* widget) const override;
  QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                         const QWidget* widget) const override;
  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override;
  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* result) const override;
};

}  // namespace mantissa::ui
