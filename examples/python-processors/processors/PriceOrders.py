from typing import Any

from nifiapi.properties import ProcessContext, PropertyDescriptor, StandardValidators
from nifiapi.recordtransform import RecordTransform, RecordTransformResult
from nifiapi.relationship import Relationship


class PriceOrders(RecordTransform):
    class Java:
        implements = ["org.apache.nifi.python.processor.RecordTransform"]

    class ProcessorDetails:
        version = "1.0.0"
        description = "Adds a total to each order, and makes one flowfile for each country."

    SHIPPING = PropertyDescriptor(name="Shipping", description="Added to each total, in cents.", default_value="0",
                                  validators=[StandardValidators.NON_NEGATIVE_INTEGER_VALIDATOR])

    def __init__(self, **kwargs: object) -> None:
        self.shipping = 0

    def getPropertyDescriptors(self) -> list[PropertyDescriptor]:
        return [self.SHIPPING]

    def getRelationships(self) -> list[Relationship]:
        return [Relationship("priced", "The orders of one country."),
                Relationship("incomplete", "The orders that lack a quantity or a price.")]

    def onScheduled(self, context: ProcessContext) -> None:
        self.shipping = context.getProperty(self.SHIPPING).asInteger()

    def transform(self, context: ProcessContext, record: dict[str, Any], schema: Any,
                  attributemap: Any) -> RecordTransformResult:
        if record.get("quantity") is None or record.get("cents") is None:
            return RecordTransformResult(record=record, schema=schema, relationship="incomplete")
        record["total"] = record["quantity"] * record["cents"] + self.shipping
        return RecordTransformResult(record=record, relationship="priced", partition={"country": record["country"]})
