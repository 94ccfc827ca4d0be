import groovy.json.JsonOutput
import groovy.json.JsonSlurper

def flowFile = session.get()
if (!flowFile) return

def order
flowFile = session.write(flowFile, { input, output ->
  order = new JsonSlurper().parse(input, 'UTF-8')
  order.total = order.amount * order.qty
  order.city = order.city.toUpperCase()
  order.remove('note')
  output.write(JsonOutput.toJson(order).getBytes('UTF-8'))
} as StreamCallback)
flowFile = session.putAttribute(flowFile, 'order.total', order.total.toString())
session.transfer(flowFile, order.total <= 150000 ? REL_SUCCESS : REL_FAILURE)
